#pragma once

#include <string>
#include <vector>

#include "compose/convert.hpp"
#include "operations/install/tokens.hpp"
#include "state/node.hpp"

namespace swarmctl::operations::install {

// compose.yml as it was at build time, filled in. It keeps the other secrets and the configs that
// `kept` mounts. `settings` must have the docker group.
Result<compose::UnresolvedStack> MakeStack(const std::string& image, const Settings& settings,
                                           const TokenPlan& tokens, const Installed& kept);

// Adds the agent, with the controller's drain token.
Result<void> AddAgent(compose::UnresolvedStack& stack, const std::string& image, Settings settings,
                      const std::vector<state::Node>& managers);

// Whether compose.yml can take these settings.
Result<void> CheckStackSettings(const std::string& image, Settings settings);

// The variables that compose.yml gives to the controller, and those of the agent.
std::vector<std::string> VariablesPassedOn();

// The settings that a service has although nobody has set them.
Settings DefaultSettings();

}  // namespace swarmctl::operations::install
