#pragma once

#include <map>
#include <optional>
#include <set>

#include "planning/drain/drain_plan.hpp"
#include "planning/drain/schedule.hpp"
#include "planning/model/harm.hpp"
#include "reconcilers/runtime/queues.hpp"
#include "reconcilers/work/move_queue.hpp"

namespace swarmctl::reconcilers {

// What one drain asks of the services on its node.
struct DrainWork {
  // Set while the node is paused, which is when its services move.
  std::optional<planning::DrainSchedule> moving;
  bool may_interrupt = true;  // See planning::MayInterrupt.
  state::DataRequest local_data;
  std::map<state::ServiceId, planning::DrainStep> steps;
  std::map<state::ServiceId, int> failed_moves;
  std::set<state::ServiceId> to_send_back;  // By a drain that has given up.
  std::vector<planning::Harm> harms;        // Done by its moves, and not yet taken for its answer.
  // Services with a task here that Swarm no longer shows, and when its container must have exited.
  std::map<std::string, Time> unseen_stops;

  // Nothing until a plan has covered the service.
  std::optional<planning::DrainMethod> MethodFor(const state::ServiceId& service) const;
  int FailedMoves(const state::ServiceId& service) const;
  // While `moving`: no move of the service starts after this, and its old tasks must then go.
  Time LastCallFor(const state::Workload& workload) const;
};

// The drains under way. The node reconciler opens and plans them, this puts what they
// want moved into the queue, and a pass waits until there are none.
class Drains {
 public:
  Drains(Queues queues, MoveQueue& intents, const state::Store& store)
      : queues_(queues), intents_(intents), store_(store) {}

  // For the node reconciler. A request is expected until its node has been looked up.
  void BeginLookup() { ++lookups_; }
  void EndLookup() { --lookups_; }
  void Open(const state::NodeId& node) { open_[node] = {}; }
  void StartMoving(const state::NodeId& node, planning::DrainSchedule schedule);
  void StopMoving(const state::NodeId& node);
  void AllowInterruptions(const state::NodeId& node, bool allowed);
  // The service may be tried again, as if only `failures` of its moves had failed.
  void Forgive(const state::NodeId& node, const state::ServiceId& service, int failures);
  // The service's open move is to wait no longer for its replacements.
  void CallOff(const state::ServiceId& service);
  void SendBack(const state::NodeId& node, std::set<state::ServiceId> services);
  // Drops the steps that were planned under another choice.
  void ChooseLocalData(const state::NodeId& node, const state::DataRequest& request);
  std::vector<planning::Harm> TakeHarms(const state::NodeId& node) {
    return std::exchange(open_.at(node).harms, {});
  }
  // Says whether the step was taken. It is not if the service has been told to move already.
  bool Assign(const state::NodeId& node, const state::ServiceId& service, planning::DrainStep step);
  void Close(const state::NodeId& node);

  // For the service reconciler.
  void NoteFailedMoves(const state::ServiceId& service, int count);
  // Says whether any drain is moving the service, and so will report it.
  bool NoteHarm(const state::ServiceId& service, const planning::Harm& harm);
  void NoteUnseenStop(const state::NodeId& node, const std::string& service, Time exited_by);
  // Says so only once for each CallOff.
  bool TakeCallOff(const state::ServiceId& service) { return called_off_.erase(service) > 0; }
  // The service is on its way back, or cannot be sent.
  void NoteSentBack(const state::ServiceId& service);

  const std::map<state::NodeId, DrainWork>& All() const { return open_; }
  std::set<state::NodeId> Nodes() const;
  // Those whose last call has passed, and which will be set to drain whatever is still on them.
  std::set<state::NodeId> Closing(Time now) const;
  // The drain of some other node has a task that it means to move, or has yet to plan.
  bool OthersNeedRoom(const state::NodeId& node) const;
  bool Any() const { return !open_.empty(); }
  bool Expecting() const { return lookups_ > 0; }

 private:
  // Bring the queue up to date with the drain's work.
  void Offer(const state::NodeId& node, const state::ServiceId& service);
  void OfferAll(const state::NodeId& node);

  Queues queues_;
  MoveQueue& intents_;
  const state::Store& store_;
  std::map<state::NodeId, DrainWork> open_;
  std::set<state::ServiceId> called_off_;
  int lookups_ = 0;
};

}  // namespace swarmctl::reconcilers
