#pragma once

#include "planning/balance/policy.hpp"

namespace swarmctl::planning {

// Balanced: no allowed move leaves its destination emptier than its source was (LoadModel says how
// fullness is measured). Workers holding 8, 8, 8 and 0 tasks become 6, 6, 6 and 6 in six moves.
//
// Skewed spread preferences are restored first. Then the fullest node that can give a task gives
// the one that gains most. A task moves once at most, never to a node with as many of its service's
// replicas as it leaves, and only if every node that Swarm might choose for it is an improvement.
// Ties break by name, so equal input gives an equal plan.
Plan PlanRebalance(const state::Snapshot& cluster, const PassPolicy& policy);

}  // namespace swarmctl::planning
