#pragma once

#include <string>
#include <vector>

#include "compose/convert.hpp"

namespace swarmctl::stack {

struct InputFiles {
  std::vector<std::string> manifests;  // "-" is standard input.
  std::vector<std::string> env_files;  // Later ones win, and `environment` wins over all.
  std::string policy;                  // Empty for none.
  std::vector<std::string> profiles;   // If there are none, those of COMPOSE_PROFILES.
};

Result<compose::UnresolvedStack> LoadStack(const std::string& name, const InputFiles& files,
                                           const compose::Variables& environment);

}  // namespace swarmctl::stack
