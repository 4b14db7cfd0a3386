#pragma once

#include <string>
#include <vector>

#include "planning/model/rollout_fit.hpp"
#include "stack/blocking_engine.hpp"
#include "stack/plan.hpp"

namespace swarmctl::stack {

// Which of the plan's services could not finish their rollout. `tasks` are those of all stacks.
std::vector<planning::Hang> FindHangs(const Plan& plan, const Cluster& cluster,
                                      std::vector<state::Node> nodes, state::Tasks tasks);

// The same, after reading what that needs.
Result<std::vector<planning::Hang>> CheckFit(const Plan& plan, const Cluster& cluster,
                                             BlockingEngine& engine);

// A sentence that names the service, the cause and the way out.
std::string Describe(const planning::Hang& hang);

}  // namespace swarmctl::stack
