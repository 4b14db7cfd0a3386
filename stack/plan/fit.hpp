#pragma once

#include <string>
#include <vector>

#include "planning/model/rollout_fit.hpp"
#include "stack/live/reading.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// The services that the plan writes, and those that an earlier write has left unfinished.
std::vector<planning::Rollout> RolloutsOf(const Plan& plan, const Cluster& cluster);

// Which of them could not finish. `tasks` are those of all stacks.
std::vector<planning::Hang> FindHangs(const std::vector<planning::Rollout>& rollouts,
                                      const Plan& plan, const Cluster& cluster,
                                      std::vector<state::Node> nodes, state::Tasks tasks);

// Both, after reading what that needs.
Result<std::vector<planning::Hang>> CheckFit(const Plan& plan, const Cluster& cluster,
                                             BlockingEngine& engine);

// A sentence that names the service, the cause and the way out.
std::string Describe(const planning::Hang& hang);

}  // namespace swarmctl::stack
