#pragma once

#include <string>
#include <vector>

#include "planning/drain/drain_plan.hpp"
#include "state/round.hpp"

namespace swarmctl::planning {

// Which nodes a round is for. With neither, it is for all.
struct NodeSelection {
  std::vector<std::string> names;  // By hostname or ID.
  std::optional<state::Role> role;

  // The same text for the same choice.
  std::string Flags() const;
};

// The round's nodes in order. The first node's tasks have no finished node to go to, so they move
// twice: it is the one with the fewest that must be interrupted, and then the fewest in all. The
// leader is last. A node that is down is skipped, and is an error if it was named.
Result<std::vector<state::RoundNode>> OrderNodes(const state::Store& store,
                                                 const NodeSelection& selection);

// How a round's nodes are drained: start-first, and away from those that wait.
DrainPolicy RoundPolicy(const state::Round& round);

// Nodes that are taken out together.
struct Batch {
  std::vector<state::RoundNode> nodes;  // With `awaited` filled in.
  DrainPlan drain;                      // Without its list of nodes.
  std::vector<std::string> obstacles;   // Why they must not be.
};

// The batch that is due now, for a round that has a waiting node and none out.
Batch NextBatch(const state::Store& store, const state::Round& round);

// What is left of a round, simulated from one batch to the next.
struct RoundPlan {
  std::vector<Batch> batches;
  Plan last_pass;
};
RoundPlan PlanRound(const state::Store& store, state::Round round);

}  // namespace swarmctl::planning
