#pragma once

#include <string>
#include <vector>

#include "cmd/install/tokens.hpp"
#include "compose/convert.hpp"

namespace swarmctl::cmd::install {

// compose.yml as it was at build time, filled in. It keeps the other secrets and the configs that
// `kept` mounts. `settings` must have the docker group.
Result<compose::UnresolvedStack> MakeStack(const std::string& image, const Settings& settings,
                                           const TokenPlan& tokens, const Installed& kept);

// Whether compose.yml can take these settings.
Result<void> CheckStackSettings(const std::string& image, Settings settings);

// The variables that compose.yml gives to the controller.
std::vector<std::string> VariablesPassedOn();

// The settings that a service has although nobody has set them.
Settings DefaultSettings();

}  // namespace swarmctl::cmd::install
