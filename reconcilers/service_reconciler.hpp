#pragma once

#include <map>

#include "reconcilers/context.hpp"
#include "reconcilers/planning/move_steps.hpp"

namespace swarmctl::reconcilers {

// Makes every write to a service, so that two moves of one service cannot race. Each reconcile
// reads the service afresh and makes one write at most.
class ServiceReconciler {
 public:
  ServiceReconciler(const Context& context, telemetry::Log log);

  // Queues the service if the store shows work of ours in it.
  void Notice(const state::Service& service);
  void Reconcile(const state::ServiceId& id, Finish finish);

  std::vector<Status::Move> OpenMoves() const;
  bool Busy() const { return !context_.board.moving.empty() || !scrubbing_.empty(); }

 private:
  // What this process remembers of a move. None of it is needed to finish one.
  struct Tracked {
    Time started;
    Time deadline;
    state::Version version = 0;
    Time version_seen;
    std::optional<Steering> intent;
    std::set<state::TaskId> earlier_tasks;
    state::NodeId landed;
    std::optional<std::string> ending;  // Set once its last write is sent: why it was abandoned.
    std::optional<Time> hold_asked;
    bool begun = false;    // Swarm has shown its first write.
    bool ordered = false;  // It serves the pass's order.
  };
  // One reconcile's reading of a service.
  struct Subject {
    const state::Workload& workload;
    JsonView document;
    Finish finish;

    const state::Service& Service() const { return workload.service; }
  };

  void Decide(const Subject& subject);
  void Continue(const Subject& subject);
  void Conclude(const state::ServiceId& id);
  bool BeginForDrain(const Subject& subject);
  void BeginOrder(const Subject& subject, const Order& order);
  void Begin(const Subject& subject, MoveRequest request, bool ordered);
  void ForceUpdate(const Subject& subject);
  void FollowForceUpdate(const Subject& subject, const Order& order);
  void Forget(const state::ServiceId& id);

  MoveFacts GatherFacts(const state::Workload& workload, const Tracked& tracked) const;
  bool AwaitHolds(const state::ServiceId& id, const WriteMove& write, Tracked& tracked);
  void SetClaim(const state::ServiceId& id, Claim claim);
  void WriteStep(const Subject& subject, const state::MoveRecord& record);
  void Write(const Subject& subject, json::object spec);
  void HandIn(const state::ServiceId& id, Receipt::Kind kind, std::string cause,
              state::NodeId node = {});

  const Context& context_;
  telemetry::Log log_;
  std::map<state::ServiceId, Tracked> tracked_;
  std::map<state::ServiceId, std::int64_t> force_targets_;  // The counter that we wrote.
  std::map<state::ServiceId, int> refusals_;                // First writes that failed, in a row.
  std::set<state::ServiceId> scrubbing_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
