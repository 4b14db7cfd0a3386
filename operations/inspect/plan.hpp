#pragma once

#include "operations/config/config.hpp"
#include "reconcilers/preview.hpp"
#include "state/store.hpp"

namespace swarmctl::cmd {

// The JSON of `swarmctl plan`. It blocks, and writes nothing. The leader's published settings apply
// where `environment` has none, and its memory figures too, unless `environment` sets a phase.
Result<json::object> ReadPlan(const clients::DockerHost& host, const Environment& environment,
                              reconcilers::DrainToPreview drain = {});

// Every node, service and task, and where local data is.
Result<std::shared_ptr<state::Store>> ReadCluster(const clients::DockerHost& host);

}  // namespace swarmctl::cmd
