#include "planning/drain/drain_plan.hpp"

#include "planning/model/plan_builder.hpp"
#include "planning/model/safety.hpp"

namespace swarmctl::reconcilers {
namespace {

DrainStep ChooseDrainStep(const SchedulerModel& model, ServiceIndex service) {
  const auto& spec = model.ServiceAt(service);
  const auto leave = [&](SkipReason reason) {
    return DrainStep{DrainMethod::kLeaveToSwarm, MakeSkip(spec, reason)};
  };
  // A move or a running rollout will end, so the drain waits for those.
  const auto blocked = WhyNotWrite(spec);
  if (blocked && blocked != SkipReason::kMoveInProgress &&
      blocked != SkipReason::kRolloutInProgress) {
    return leave(*blocked);
  }
  if (const auto no_room = model.WhyNoRoom(service, std::nullopt)) return leave(*no_room);
  const auto no_overlap = WhyNotOverlap(spec);
  if (!no_overlap) return {DrainMethod::kOverlap};
  // Swarm's own drain is stop-first too, and leaves no constraint on the new task. But it does not
  // replace a task that never restarts.
  if (!MayConstrain(spec) && spec.restarts) return leave(*no_overlap);
  return {DrainMethod::kStopFirst, MakeSkip(spec, *no_overlap)};
}

// After a failover every node is unknown for some seconds. A drain must not take that for a cluster
// with no room: its new tasks wait until the nodes are back.
state::Snapshot WithUnknownNodesReady(state::Snapshot cluster) {
  for (auto& node : cluster.nodes) {
    if (node->state != state::NodeState::kUnknown) continue;
    auto ready = std::make_shared<state::Node>(*node);
    ready->state = state::NodeState::kReady;
    node = std::move(ready);
  }
  return cluster;
}

}  // namespace

DrainPlan PlanDrain(const state::Snapshot& cluster, const state::NodeId& node,
                    const std::set<state::NodeId>& leaving, bool start_first) {
  const auto expected = WithUnknownNodesReady(cluster);
  SchedulerModel model(expected);
  const auto from = model.Find(node);
  if (!from) return {};
  model.Close(*from);
  for (const auto& other : leaving) {
    if (const auto index = model.Find(other)) model.Close(*index);
  }

  PlanBuilder builder(model);
  DrainPlan drain;
  for (ServiceIndex service = 0; service < model.ServiceCount(); ++service) {
    const auto& spec = model.ServiceAt(service);
    if (spec.mode != state::Mode::kReplicated || model.CountOn(service, *from) == 0) continue;
    const auto step = start_first ? ChooseDrainStep(model, service) : DrainStep();
    // An open move hides its owner's rollout from the choice of step, since both may yet end.
    const bool rolling = start_first && InOwnersRollout(spec);
    const bool paused = rolling && spec.rollout == state::Rollout::kPaused;
    if (step.why) {
      builder.AddSkip(service, step.why->reason);
    } else if (rolling) {
      builder.AddSkip(service,
                      paused ? SkipReason::kRolloutPaused : SkipReason::kRolloutInProgress);
    }
    const bool replaced = spec.restarts || step.method != DrainMethod::kLeaveToSwarm;
    while (model.CountOn(service, *from) > 0) {
      builder.AddMove(service, *from,
                      replaced ? model.Candidates(service) : std::vector<NodeIndex>(),
                      MoveReason::kDrain, paused || step.method != DrainMethod::kOverlap);
    }
    drain.steps[spec.id] = step;
  }
  drain.plan = builder.Finish();
  return drain;
}

}  // namespace swarmctl::reconcilers
