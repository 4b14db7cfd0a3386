#pragma once

#include <list>
#include <map>
#include <memory>

#include "reconcilers/node/drain_checks.hpp"
#include "reconcilers/node/node_drain.hpp"
#include "reconcilers/node/node_remover.hpp"
#include "reconcilers/work/waiting_caller.hpp"

namespace swarmctl::reconcilers {

// Makes every write to a node: drains, holds, our labels, and the removal of its entry.
class NodeReconciler {
 public:
  NodeReconciler(NodeInputs inputs, telemetry::Log log);

  // Call after each change to the store's nodes. Tracks new workers, resumes recorded drains, and
  // queues each node whose spec is not as it should be.
  void Notice();
  void Reconcile(const state::NodeId& id, Finish finish);

  void Drain(Target target, const planning::DrainOptions& options, std::stop_token caller,
             Reply<DrainReport> reply);
  void Undrain(Target target, std::stop_token caller, Reply<UndrainReport> reply);
  // Answers every caller that is waiting.
  void RefuseAll(const Refused& refusal);

  std::vector<Status::Drain> DescribeDrains() const;
  bool Busy() const;

 private:
  using Refuse = std::function<void(const Refused&)>;
  struct UndrainRequest {
    bool by_itself;
    bool for_round;
    Time give_up_at;  // If the Engine keeps failing.
    WaitingCaller<UndrainReport> caller;
    std::optional<Time> waits_since;  // For a task with local data to exit.
  };

  void NoticeInheritedHolds();
  void LookUp(Target target, Duration timeout, Refuse refuse,
              std::function<void(const state::Node&)> then);
  NodeDrain& OpenDrain(const state::Node& node, DrainRequest request);
  void CloseDrain(const state::NodeId& id);
  std::optional<Refused> WhyNotJoin(const state::Node& node, const DrainRequest& request) const;
  void CheckAndJoin(const state::Node& node, const DrainRequest& request,
                    const WaitingCaller<DrainReport>& caller);
  void JoinDrain(const state::Node& node, const DrainRequest& request,
                 WaitingCaller<DrainReport> caller);
  Answer<planning::NodeSpec> Undone(const state::Node& node, const UndrainRequest& request) const;
  void UndoDrainOnceStopped(const state::NodeId& id, const Finish& finish);
  void UndoDrain(const state::NodeId& id, const Finish& finish);
  planning::NodeSpec AtRest(const state::Node& node) const;
  bool NeedsUpkeep(const state::Node& node) const;

  NodeInputs in_;
  telemetry::Log log_;
  NodeRemover remover_{in_};
  DrainChecks checks_{in_};
  std::list<Refuse> lookups_;
  // A drain goes on whether or not anyone waits for it, so its caller is kept apart.
  std::map<state::NodeId, WaitingCaller<DrainReport>> callers_;
  std::map<state::NodeId, std::unique_ptr<NodeDrain>> drains_;
  // So that asking again does not turn a failed drain into a success.
  std::map<state::NodeId, std::map<state::ServiceId, std::int64_t>> unfinished_;
  std::multimap<state::NodeId, UndrainRequest> undrains_;
  // Nodes that were held when this controller began to lead. Unset until it has seen the nodes.
  std::optional<std::set<state::NodeId>> inherited_holds_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
