#pragma once

#include <map>
#include <set>

#include "reconcilers/runtime/queues.hpp"

namespace swarmctl::reconcilers {

// While a move's constraint excludes a node that still runs the service, any update of that node
// while it is active makes Swarm reject the service's tasks there. So the service reconciler asks
// for the node to be paused, and the node reconciler keeps it so until no constraint excludes it.
class Holds {
 public:
  struct Request {
    std::set<state::NodeId> nodes;  // Those that the constraints exclude, or are about to.
    bool pause = false;             // False: keep a hold that stands, but begin none.

    bool operator==(const Request&) const = default;
  };

  explicit Holds(Queues queues) : queues_(queues) {}

  // For the service reconciler. Replaces the service's request; one with no nodes withdraws it.
  void Set(const state::ServiceId& service, Request request);

  // For the node reconciler.
  bool Excluded(const state::NodeId& node) const;
  bool WantsPause(const state::NodeId& node) const;

 private:
  Queues queues_;
  std::map<state::ServiceId, Request> requests_;
};

}  // namespace swarmctl::reconcilers
