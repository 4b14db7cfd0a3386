#pragma once

#include <string>
#include <vector>

#include "planning/drain/drain_plan.hpp"
#include "planning/drain/options.hpp"

// What an operator's drain checks before it changes anything.
namespace swarmctl::planning {

// The policy of an operator's drain.
DrainPolicy OperatorsPolicy(const DrainOptions& options, const Settings& settings);

// Why the drain of `nodes` cannot work, with a sentence for each service. `drain` is its plan. If
// it is forced, the only obstacle is a service that must stay with its data and cannot be pinned.
std::vector<std::string> ObstaclesTo(const DrainPlan& drain, const state::Snapshot& cluster,
                                     const std::set<state::NodeId>& nodes,
                                     const DrainOptions& options);

}  // namespace swarmctl::planning
