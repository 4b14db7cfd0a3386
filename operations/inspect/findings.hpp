#pragma once

#include "base/json.hpp"
#include "clients/docker_host.hpp"
#include "operations/config/variables.hpp"

namespace swarmctl::cmd {

// The JSON of `swarmctl doctor`: {"findings": [{severity, service, node, reason, advice}]}, worst
// first. `severity` is "error", "warning" or "info"; `service` and `node` are names, or empty.
//
// It blocks while it lists the whole cluster through `docker`, and writes nothing. `environment`
// may override the controller's settings.
Result<json::object> ReadFindings(const Environment& environment,
                                  const clients::DockerHost& docker);

}  // namespace swarmctl::cmd
