#include "planning/model/plan_builder.hpp"

#include <algorithm>

namespace swarmctl::planning {

PlanBuilder::PlanBuilder(SchedulerModel& model) : model_(model), before_(model.NodeCount()) {
  for (NodeIndex node = 0; node < model.NodeCount(); ++node)
    before_[node] = model.ReplicatedOn(node);
}

Move& PlanBuilder::AddMove(ServiceIndex service, NodeIndex from,
                           const std::vector<NodeIndex>& candidates, MoveReason reason,
                           bool stop_first) {
  Move move{.service = model_.ServiceAt(service).id,
            .from = model_.NodeAt(from).id,
            .reason = reason,
            .stop_first = stop_first,
            .on_source = model_.CountOn(service, from)};
  for (std::size_t i = 0; i < std::min(candidates.size(), kMostCandidates); ++i) {
    move.candidates.push_back(model_.NodeAt(candidates[i]).id);
  }
  model_.Add(service, from, -1);
  if (!candidates.empty()) {
    move.to = move.candidates.front();
    model_.Add(service, candidates.front(), 1);
  }
  return plan_.moves.emplace_back(std::move(move));
}

Plan PlanBuilder::Finish() {
  for (NodeIndex node = 0; node < model_.NodeCount(); ++node) {
    if (model_.IsOpen(node) || before_[node] > 0) {
      plan_.nodes.push_back({model_.NodeAt(node).id, before_[node], model_.ReplicatedOn(node)});
    }
  }
  return FinishWithoutNodes();
}

Plan PlanBuilder::FinishWithoutNodes() {
  std::ranges::stable_sort(plan_.skipped, {}, &Skip::service);
  return std::move(plan_);
}

}  // namespace swarmctl::planning
