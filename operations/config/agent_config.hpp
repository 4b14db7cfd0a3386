#pragma once

#include "clients/kernel_use.hpp"
#include "operations/config/variables.hpp"

namespace swarmctl::operations {

struct AgentConfig {
  clients::KernelPaths kernel;
  Duration interval = std::chrono::seconds(10);
  std::vector<std::string> managers;
  int port = 9876;
  std::string token_file = "/etc/swarmctl/drain_token";
};

Result<AgentConfig> ParseAgentConfig(const Environment& environment);

}  // namespace swarmctl::operations
