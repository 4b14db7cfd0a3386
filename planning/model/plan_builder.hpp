#pragma once

#include "planning/model/plan.hpp"
#include "planning/model/scheduler_model.hpp"

namespace swarmctl::planning {

// Gathers a Plan while keeping a model in step with it.
class PlanBuilder {
 public:
  // A move lists no more of the nodes that tie.
  static constexpr std::size_t kMostCandidates = 8;

  explicit PlanBuilder(SchedulerModel& model);

  // `candidates` starts with the expected one, and is empty if the task has nowhere to go.
  Move& AddMove(ServiceIndex service, NodeIndex from, const std::vector<NodeIndex>& candidates,
                MoveReason reason, bool stop_first);
  void AddSkip(Skip skip) { plan_.skipped.push_back(std::move(skip)); }
  std::size_t MoveCount() const { return plan_.moves.size(); }

  // Lists the nodes that are open or hold tasks.
  Plan Finish();
  Plan FinishWithoutNodes();

 private:
  SchedulerModel& model_;
  std::vector<std::int64_t> before_;
  Plan plan_;
};

}  // namespace swarmctl::planning
