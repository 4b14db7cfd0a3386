#pragma once

#include <map>
#include <optional>
#include <set>

#include "planning/drain/drain_plan.hpp"
#include "reconcilers/shared/queues.hpp"

namespace swarmctl::reconcilers {

// What one drain asks of the services on its node.
struct DrainWork {
  // Set while the node is paused, which is when its services move. No move starts after it.
  std::optional<Time> last_call;
  std::map<state::ServiceId, planning::DrainStep> steps;
  std::map<state::ServiceId, int> failed_moves;

  // Nothing until a plan has covered the service.
  std::optional<planning::DrainMethod> MethodFor(const state::ServiceId& service) const;
  int FailedMoves(const state::ServiceId& service) const;
};

// The drains under way. The node reconciler opens and plans them, the service reconciler moves the
// services that they name, and a pass waits until there are none.
class Drains {
 public:
  explicit Drains(Queues queues) : queues_(queues) {}

  // For the node reconciler. A request is expected until its node has been looked up.
  void BeginLookup() { ++lookups_; }
  void EndLookup() { --lookups_; }
  void Open(const state::NodeId& node) { open_[node] = {}; }
  void StartMoving(const state::NodeId& node, Time last_call) {
    open_.at(node).last_call = last_call;
  }
  void StopMoving(const state::NodeId& node) { open_.at(node).last_call.reset(); }
  // Says whether the step was taken. It is not if the service has been told to move already.
  bool Assign(const state::NodeId& node, const state::ServiceId& service, planning::DrainStep step);
  void Close(const state::NodeId& node);

  // For the service reconciler: a drain's move has ended, which is a failure if its tasks are still
  // there. Only then is the count looked at.
  void NoteMoveEnded(const state::ServiceId& service);

  const std::map<state::NodeId, DrainWork>& All() const { return open_; }
  std::set<state::NodeId> Nodes() const;
  bool Any() const { return !open_.empty(); }
  bool Expecting() const { return lookups_ > 0; }

 private:
  Queues queues_;
  std::map<state::NodeId, DrainWork> open_;
  int lookups_ = 0;
};

}  // namespace swarmctl::reconcilers
