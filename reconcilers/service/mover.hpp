#pragma once

#include <map>

#include "planning/move/move_steps.hpp"
#include "reconcilers/service/fresh_service.hpp"

namespace swarmctl::reconcilers {

// Carries out what the move state machine decides, and keeps the board in step with it.
class Mover {
 public:
  Mover(const Context& context, telemetry::Log log);

  // For a move found in the store. Call it before any node is reconciled, so that a hold left by an
  // earlier leader stays on.
  void Expect(const state::Service& service);

  void Begin(const FreshService& fresh, MoveRequest request, bool ordered);
  void Continue(const FreshService& fresh);
  // For a service with no move open: reports on the one that has just ended, if any has.
  void Conclude(const state::ServiceId& id);
  // For a service on which nothing is to begin.
  void Forget(const state::ServiceId& id);

  std::vector<Status::Move> OpenMoves() const;
  // The services whose move a paused rollout keeps open.
  std::vector<std::string> AwaitingOwners() const;

 private:
  // What this process remembers of a move. None of it is needed to finish one.
  struct Tracked {
    Time started;
    Time deadline;
    // Its owner cut it short, or it filled a slot that was missing. So if it has failed, that says
    // nothing of the next one's chances.
    bool diverted = false;
    bool ordered = false;  // It serves the pass's order.
    std::optional<Steering> intent;
    std::set<state::TaskId> earlier_tasks;
    state::NodeId landed;
    std::optional<state::Version> version;  // Not set until Swarm has shown the first write.
    Time version_seen;
    std::optional<Time> hold_asked;
    // By the writes sent over `version`. One may have landed although a reading does not show it.
    std::vector<state::NodeId> exposed;
    std::optional<std::string> ending;  // Set with its last write: why it was abandoned, if it was.
  };

  Tracked& Track(const state::Workload& workload);
  MoveFacts GatherFacts(const state::Workload& workload, const Tracked& tracked) const;
  bool AwaitHolds(const state::ServiceId& id, const WriteMove& write, Tracked& tracked);
  void SetClaim(const state::ServiceId& id, Claim claim);
  void SetMoving(const state::ServiceId& id, bool moving);
  void WriteStep(const FreshService& fresh, const state::MoveRecord& record);

  const Context& context_;
  telemetry::Log log_;
  std::map<state::ServiceId, Tracked> tracked_;
};

}  // namespace swarmctl::reconcilers
