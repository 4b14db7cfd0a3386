#pragma once

#include "copier/copier.hpp"

// The roles that need no network. Each may be repeated, and returns its last report.
namespace swarmctl::copier {

state::CopyReport LeaveOrder(const state::CopyJob& job, const Options& options);
state::CopyReport SetAside(const state::CopyJob& job, const Options& options);
state::CopyReport Discard(const state::CopyJob& job, const Options& options);
state::CopyReport Prune(const state::CopyJob& job, const Options& options);

}  // namespace swarmctl::copier
