#pragma once

#include "planning/balance/policy.hpp"
#include "state/pacing.hpp"

namespace swarmctl::planning {

// The nodes that a pass would take tasks from, if that is worth the restarts. Under a memory signal
// the variance threshold decides that. Otherwise the move must be for a spread preference, or
// to a node whose load is lower by more than a fifth.
std::set<state::NodeId> FindUnevenNodes(const state::Snapshot& cluster, const PassPolicy& policy);

// Each node keeps its time for as long as it is uneven at every look.
std::map<state::NodeId, WallTime> NextUnevenSince(const std::map<state::NodeId, WallTime>& before,
                                                  const std::set<state::NodeId>& uneven,
                                                  WallTime now);

}  // namespace swarmctl::planning
