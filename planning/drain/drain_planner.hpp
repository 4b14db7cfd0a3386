#pragma once

#include "planning/drain/drain_plan.hpp"
#include "planning/model/plan_builder.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/staying.hpp"

namespace swarmctl::planning {

// Indexes a cluster once, and answers many questions about drains of it.
class DrainPlanner {
 public:
  explicit DrainPlanner(const state::Snapshot& cluster);
  DrainPlanner(const DrainPlanner&) = delete;
  DrainPlanner& operator=(const DrainPlanner&) = delete;

  // As PlanDrain.
  DrainPlan Plan(const std::set<state::NodeId>& leaving, const DrainPolicy& policy);
  // The same without the list of nodes, and with `avoid` in place of the policy's. Both of those
  // are as long as the cluster is large, which matters to a caller that plans for every node.
  DrainPlan PlanMoves(const std::set<state::NodeId>& leaving, const DrainPolicy& policy,
                      const NodeBits& avoid);
  // One reason why the plan of a start-first drain would not be safe, or nothing if it would be. It
  // places no task, so it is much quicker.
  std::optional<Skip> WhyUnsafe(const std::set<state::NodeId>& leaving, Duration timeout);
  // Later answers take the plan's tasks to have moved, and its nodes to be back.
  void Carry(const DrainPlan& drain);

  const SchedulerModel& Model() const { return model_; }
  NodeBits Indices(const std::set<state::NodeId>& nodes) const;

 private:
  std::vector<ServiceIndex> Begin(const std::set<state::NodeId>& leaving,
                                  const DrainPolicy& policy);
  DrainPlan Place(const std::set<state::NodeId>& leaving, const DrainPolicy& policy,
                  const NodeBits& avoid, planning::Plan (PlanBuilder::*finish)());
  void End();
  bool StartFirst() const { return policy_.strategy == DrainStrategy::kStartFirst; }
  std::vector<NodeIndex> Sources(ServiceIndex service) const;
  void AddReleasedTasks(std::vector<ServiceIndex>& services);
  Staying HowItStays(ServiceIndex service) const;
  bool PlanKeep(ServiceIndex service);
  std::optional<SkipReason> WhyNotKeep(ServiceIndex service) const;
  void ForgetReplacedTasks(ServiceIndex service);
  std::optional<SkipReason> WhyNoRoom(ServiceIndex service) const;
  DrainStep ChooseStep(ServiceIndex service) const;
  DrainStep ChooseHowItLeaves(ServiceIndex service) const;
  void PlanService(ServiceIndex service, bool sure_to_fit, bool steer);
  std::optional<Skip> TooSlow(ServiceIndex service) const;
  std::optional<Skip> Doubt(ServiceIndex service, bool sure_to_fit) const;

  state::Snapshot cluster_;
  SchedulerModel model_;
  Engines engines_;
  std::vector<std::vector<ServiceIndex>> pinned_to_;  // By node.
  std::vector<state::NodeId> all_nodes_;
  NodeBits being_drained_;

  // Of the question that is being answered.
  DrainPolicy policy_;
  NodeBits leaving_;
  NodeBits avoided_;
  std::vector<std::pair<ServiceIndex, NodeIndex>> forgotten_;  // By ForgetReplacedTasks.
  std::vector<std::pair<ServiceIndex, NodeIndex>> released_;   // By AddReleasedTasks.
  std::optional<PlanBuilder> builder_;
  DrainPlan drain_;
};

}  // namespace swarmctl::planning
