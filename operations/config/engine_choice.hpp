#pragma once

#include <string>

#include "operations/config/variables.hpp"

namespace swarmctl::operations {

// The -H and --context flags, which every command that needs a cluster takes.
struct EngineChoice {
  std::string host;
  std::string context;

  bool Given() const { return !host.empty() || !context.empty(); }
  // `environment`, changed so that clients::FindDockerHost follows the flags.
  Environment Apply(Environment environment) const;
};

}  // namespace swarmctl::operations
