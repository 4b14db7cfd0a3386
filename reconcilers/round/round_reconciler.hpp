#pragma once

#include "reconcilers/round/turn_desk.hpp"

namespace swarmctl::reconcilers {

// Carries out the round that is recorded in Swarm: all of it but the commands, which are the
// runner's. It gathers facts for NextRound, writes the result, and asks for what the record
// implies.
class RoundReconciler {
 public:
  explicit RoundReconciler(RoundInputs inputs);

  void Wake() const { in_.Wake(); }
  // Call after each change to the store's nodes, in case one carries a mark that no round explains.
  void Notice() const;
  void Reconcile(const Finish& finish);
  // For the end of a term.
  void End(const Refused& refusal);

  TurnDesk& Turns() { return turns_; }
  void Describe(Status& status) const;

 private:
  void ReadRecord(bool nodes_read, const Finish& finish);
  void ReadTasks(const Finish& finish);
  void Take(std::optional<state::Round> round);
  void WatchNodes();
  void EmptyAndPutBack();
  void Step(const Finish& finish);
  void PlanBatch(const Finish& finish);
  planning::RoundFacts GatherFacts();
  std::optional<json::object> FollowPass();
  void Write(const state::Round& round, Callback<void> then);
  void WriteAndLookAgain(const state::Round& round, const Finish& finish);

  RoundInputs in_;
  TurnDesk turns_{in_};
  state::OwnConfig config_;
  std::string unreadable_;
  bool loaded_ = false;
  std::set<std::string> told_;  // The subjects of this round's events.

  std::map<state::NodeId, planning::NodeWatch> watches_;
  std::map<state::NodeId, Scope> emptying_;
  std::set<state::NodeId> putting_back_;
  Time watched_since_;  // This round, or this run of it.
  std::optional<Time> runner_heard_at_;
  Time idle_since_;
  std::optional<planning::Batch> batch_;
  Time batch_planned_at_;
  PassNumber pass_ = 0;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
