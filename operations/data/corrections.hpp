#pragma once

#include <functional>

#include "clients/docker_host.hpp"
#include "planning/data/corrections.hpp"

namespace swarmctl::cmd {

using CorrectData = std::function<Result<planning::Correction>(const state::Store&)>;

// Stores what `correct` makes of the record, and gives its consequences. It needs no controller.
// Unless `yes` is given, a person at a terminal is asked first.
Result<std::vector<std::string>> StoreCorrection(const clients::DockerHost& host,
                                                 const CorrectData& correct, bool yes);

// Waits until the service has run on the node for its soak, or says why it will not.
Result<void> AwaitServiceAt(const clients::DockerHost& host, const state::ServiceId& service,
                            const state::NodeId& node);

}  // namespace swarmctl::cmd
