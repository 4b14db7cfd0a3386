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
  // One reason why the plan of a start-first drain would not be safe, or nothing if it would be. It
  // places no task, so it is much quicker.
  std::optional<Skip> WhyUnsafe(const std::set<state::NodeId>& leaving, Duration timeout);
  // Later answers take the plan's tasks to have moved, and its nodes to be back.
  void Carry(const DrainPlan& drain);

  const SchedulerModel& Model() const { return model_; }

 private:
  std::vector<ServiceIndex> Begin(const std::set<state::NodeId>& leaving,
                                  const DrainPolicy& policy);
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
  state::Store nodes_;  // The cluster's nodes alone.
  std::vector<ServiceIndex> pinned_;
  std::vector<state::NodeId> all_nodes_;
  std::set<NodeIndex> being_drained_;
  std::vector<std::vector<ServiceIndex>> services_on_;  // By node. Carry leaves stale entries.

  // Of the question that is being answered.
  DrainPolicy policy_;
  std::set<NodeIndex> leaving_;
  std::set<NodeIndex> avoided_;
  std::vector<std::pair<ServiceIndex, NodeIndex>> forgotten_;  // By ForgetReplacedTasks.
  std::vector<std::pair<ServiceIndex, NodeIndex>> released_;   // By AddReleasedTasks.
  std::optional<PlanBuilder> builder_;
  DrainPlan drain_;
};

}  // namespace swarmctl::planning
