#pragma once

#include "planning/removal/removal.hpp"
#include "reconcilers/node/node_inputs.hpp"

namespace swarmctl::reconcilers {

// Removes the entries of workers that were retired, or are reaped.
class NodeRemover {
 public:
  explicit NodeRemover(const NodeInputs& inputs) : in_(inputs) {}

  // Call after each change to the store's nodes. Queues those that are due.
  void Notice();
  // For a node that needs nothing else.
  void Reconcile(const state::NodeId& id, const Finish& finish);

 private:
  const NodeInputs& in_;
  std::map<state::NodeId, Time> down_since_;
  std::map<state::NodeId, planning::Removal> due_;
  // The reply to a removal can be lost, so its event is recorded once the node is seen to be gone.
  std::map<state::NodeId, Event> sent_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
