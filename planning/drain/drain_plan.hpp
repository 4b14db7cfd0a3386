#pragma once

#include <map>
#include <set>
#include <string>

#include "planning/model/plan.hpp"

namespace swarmctl::reconcilers {

enum class DrainMethod {
  kOverlap,
  kStopFirst,
  kLeaveToSwarm,  // Its tasks stop when the node is set to drain.
};

struct DrainStep {
  DrainMethod method = DrainMethod::kLeaveToSwarm;
  std::optional<Skip> why;  // Why its tasks will be interrupted, if they will.
};

struct DrainPlan {
  Plan plan;
  std::map<state::ServiceId, DrainStep> steps;  // For each replicated service on the node.
};

// Where the tasks of `node` will go, and how. `leaving` holds other nodes that must not get any.
DrainPlan PlanDrain(const state::Snapshot& cluster, const state::NodeId& node,
                    const std::set<state::NodeId>& leaving, bool start_first);

}  // namespace swarmctl::reconcilers
