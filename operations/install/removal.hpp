#pragma once

#include <string>
#include <vector>

#include "stack/plan/plan.hpp"
#include "state/store.hpp"

// The decisions of uninstall.
namespace swarmctl::operations::install {

// Sentences about what would be left unfinished or broken if the controller went now.
struct Obstacles {
  std::vector<std::string> passing;  // A controller ends these by itself.
  std::vector<std::string> lasting;  // These need an operator.

  bool Empty() const { return passing.empty() && lasting.empty(); }
};
Obstacles FindObstacles(const stack::Cluster& cluster, const state::Store& store);

struct NodeCleaning {
  state::NodeId id;
  std::string hostname;
  bool undrains = false;  // It has drained itself, and no controller will be there to undo that.
};

struct RemovalPlan {
  std::vector<stack::Step> services;
  // The rest of the stack, and the configs that the controller has made.
  std::vector<stack::Step> objects;
  std::vector<NodeCleaning> nodes;
  // Other services that have a label of ours in their spec or in their previous spec.
  std::vector<stack::Step> marked;
  std::vector<std::string> rollbacks;  // The services whose previous release only we have.
  std::vector<std::string> unpinned;   // Those that lose the pin to their data.
  std::vector<std::string> split;      // Those that have also written a second copy of their data.
  std::vector<std::string> left;       // Why a label stays: the write could restart tasks.
};
RemovalPlan PlanUninstall(const stack::Cluster& cluster, const state::Store& store);

// The node's spec without our labels, and with the availability that it had before it drained
// itself.
Result<json::object> CleanNodeSpec(JsonView node);

}  // namespace swarmctl::operations::install
