#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/docker_host.hpp"

namespace swarmctl::clients {

// The ssh command that joins its input and output to the Engine at
// ssh://[USER@]HOST[:PORT][/SOCKET].
Result<std::vector<std::string>> SshCommand(std::string_view url);

// Runs that command for each connection, so the user's keys, agent and ~/.ssh/config all apply.
// For commands: the thread that does so lasts as long as the process.
Result<DockerHost> ParseSshHost(std::string_view url);

}  // namespace swarmctl::clients
