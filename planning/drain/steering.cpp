#include "planning/drain/steering.hpp"

#include <algorithm>

#include "planning/model/safety.hpp"

namespace swarmctl::planning {
namespace {

bool MayLandOn(SchedulerModel& model, const Demand& demand, const NodeBits& nodes) {
  std::vector<NodeIndex> placed;
  bool may = false;
  while (!may && std::ssize(placed) < demand.tasks) {
    const auto candidates = model.Candidates(demand.service);
    if (candidates.empty()) break;
    may = std::ranges::any_of(candidates, [&](auto node) { return nodes.Contains(node); });
    model.Add(demand.service, placed.emplace_back(candidates.front()), 1);
  }
  for (const auto node : placed) model.Add(demand.service, node, -1);
  return may;
}

}  // namespace

std::vector<bool> SureToFitElsewhere(const SchedulerModel& model,
                                     const std::vector<Demand>& demands, const NodeBits& avoided) {
  if (avoided.Empty()) return std::vector<bool>(demands.size());
  return SureToFitOn(model, demands, model.OpenNodes() - avoided);
}

PlacementEdits SteerAway(const SchedulerModel& model, ServiceIndex service,
                         const NodeBits& avoided) {
  const auto& spec = model.ServiceAt(service);
  // Steering sets spread preferences aside, and they count for more than a restart does.
  if (!MayConstrain(spec) || (!spec.spread.empty() && spec.replicas > 1)) return {};
  return model.SteerAround(service, avoided).value_or(PlacementEdits());
}

void DropNeedlessSteering(SchedulerModel& model, const NodeBits& avoided, DrainPlan& drain) {
  for (auto& [id, step] : drain.steps) {
    // A second stop-first move would be a second interruption, which is not worth any risk.
    if (step.steering.Empty() || step.method != DrainMethod::kOverlap) continue;
    const auto service = *model.Find(id);
    std::vector<NodeIndex> landed;
    for (const auto& move : drain.plan.moves) {
      if (move.service == id && !move.to.Empty()) landed.push_back(*model.Find(move.to));
    }
    for (const auto node : landed) model.Add(service, node, -1);
    if (!MayLandOn(model, {service, std::ssize(landed)}, avoided)) step.steering = {};
    for (const auto node : landed) model.Add(service, node, 1);
  }
}

}  // namespace swarmctl::planning
