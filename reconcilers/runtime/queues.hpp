#pragma once

#include "reconcilers/runtime/work_queue.hpp"
#include "state/ids.hpp"

namespace swarmctl::reconcilers {

// Asks a reconciler to look at something again. It gives no access to the reconciler itself.
class Queues {
 public:
  Queues(WorkQueue& nodes, WorkQueue& services, WorkQueue& passes)
      : nodes_(nodes), services_(services), passes_(passes) {}

  void Wake(const state::NodeId& node) const { nodes_.Add(node.text); }
  void Wake(const state::ServiceId& service) const { services_.Add(service.text); }
  void WakeAfter(const state::NodeId& node, Duration delay) const {
    nodes_.AddAfter(node.text, delay);
  }
  void WakeAfter(const state::ServiceId& service, Duration delay) const {
    services_.AddAfter(service.text, delay);
  }
  void WakePass() const { passes_.Add("pass"); }

 private:
  WorkQueue& nodes_;
  WorkQueue& services_;
  WorkQueue& passes_;
};

}  // namespace swarmctl::reconcilers
