#pragma once

#include <optional>

#include "clients/docker_cli.hpp"
#include "stack/live/reading.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// Asks registries through the engine, with the logins in `config` if one is given. Each image and
// each login is looked up once.
Registries AskThrough(BlockingEngine& engine, std::optional<clients::DockerCliConfig> config);

clients::Pairs RegistryAuthHeader(const std::string& auth);

}  // namespace swarmctl::stack
