#pragma once

#include <string>
#include <string_view>

#include "clients/docker_cli.hpp"

namespace swarmctl::clients {

// The X-Registry-Auth header for a login in DOCKER_AUTH_CONFIG, or else for what `docker login`
// stored with a credential helper or in config.json. Empty if there is no login. Docker Hub is
// "docker.io".
Result<std::string> RegistryAuth(const DockerCliConfig& config, std::string_view registry);

}  // namespace swarmctl::clients
