#pragma once

#include <map>
#include <string>

#include "base/json.hpp"
#include "clients/docker_host.hpp"

namespace swarmctl::clients {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment ProcessEnvironment();

// The settings of Docker's CLI: $DOCKER_CONFIG, or ~/.docker.
struct DockerCliConfig {
  json::object settings;  // Its config.json; empty if there is none.
  json::object logins;    // From DOCKER_AUTH_CONFIG, by registry. They come before all others.
  std::string warning;    // Why that variable is ignored, if it is. It quotes no login.
};

Result<DockerCliConfig> ReadDockerCliConfig(const Environment& environment);

// The Engine that `docker` would talk to: DOCKER_HOST (unix://, tcp:// or ssh://), else the context
// in DOCKER_CONTEXT, else the current context, else the local socket.
Result<DockerHost> FindDockerHost(const Environment& environment);

}  // namespace swarmctl::clients
