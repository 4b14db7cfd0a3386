#pragma once

#include "copier/copier.hpp"
#include "copier/reporter.hpp"

namespace swarmctl::copier {

// Reports how the copy ends, and goes on telling the other side, which may have been restarted.
void RunReceiver(const state::CopyJob& job, const Options& options, Reporter& reporter);

}  // namespace swarmctl::copier
