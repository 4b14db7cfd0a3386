#include "planning/drain/drain_plan.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/drain/room.hpp"
#include "planning/model/admission.hpp"
#include "planning/model/plan_builder.hpp"
#include "planning/model/safety.hpp"

namespace swarmctl::planning {
namespace {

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

class DrainPlanner {
 public:
  DrainPlanner(const state::Snapshot& cluster, const std::set<state::NodeId>& leaving,
               DrainStrategy strategy)
      : model_(cluster), builder_(model_), start_first_(strategy == DrainStrategy::kStartFirst) {
    for (const auto& id : leaving) {
      const auto node = model_.Find(id);
      if (!node) continue;
      model_.Close(*node);
      leaving_.insert(*node);
    }
  }

  DrainPlan Run() {
    std::vector<Demand> demands;
    for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) {
      if (model_.ServiceAt(service).mode != state::Mode::kReplicated || Sources(service).empty())
        continue;
      ForgetReplacedTasks(service);
      demands.push_back({service, std::ssize(Sources(service))});
    }
    const auto sure = SureToFit(model_, demands);
    for (std::size_t i = 0; i < demands.size(); ++i) PlanService(demands[i].service, sure[i]);
    drain_.plan = builder_.Finish();
    drain_.safe =
        drain_.plan.skipped.empty() && std::ranges::none_of(drain_.plan.moves, &Move::stop_first);
    return std::move(drain_);
  }

 private:
  // One entry for each of the service's tasks that must leave.
  std::vector<NodeIndex> Sources(ServiceIndex service) const {
    std::vector<NodeIndex> sources;
    for (const auto& [node, count] : model_.Holders(service)) {
      if (leaving_.contains(node)) sources.insert(sources.end(), count, node);
    }
    return sources;
  }

  // An open move may have placed replacements already. Their old tasks need no room a second time.
  void ForgetReplacedTasks(ServiceIndex service) {
    const auto& spec = model_.ServiceAt(service);
    if (!spec.move) return;
    auto surplus = -spec.replicas;
    for (const auto& holding : model_.Holders(service)) surplus += holding.count;
    for (const auto node : Sources(service)) {
      if (surplus-- > 0) model_.Add(service, node, -1);
    }
  }

  // The service's constraints are the cause only if they rule out a worker that stays, or pin it to
  // one node. If the nodes that meet them are merely unavailable, that is the cause.
  std::optional<SkipReason> WhyNoRoom(ServiceIndex service) const {
    const auto reason = model_.WhyNoRoom(service);
    if (reason != SkipReason::kConstrained) return reason;
    int accepting = 0;
    bool rules_out_any = false;
    bool rules_out_staying = false;
    for (NodeIndex node = 0; node < model_.NodeCount(); ++node) {
      const bool stays = !leaving_.contains(node);
      if (model_.Accepts(service, node)) {
        if (stays) return SkipReason::kNoOtherNode;
        ++accepting;
      } else if (model_.NodeAt(node).role == state::Role::kWorker) {
        rules_out_any = true;
        rules_out_staying = rules_out_staying || stays;
      }
    }
    return rules_out_staying || (accepting == 1 && rules_out_any) ? reason
                                                                  : SkipReason::kNoOtherNode;
  }

  DrainStep ChooseStep(ServiceIndex service) const {
    const auto& workload = model_.WorkloadAt(service);
    const auto& spec = workload.service;
    const auto leave = [&](SkipReason reason) {
      return DrainStep{DrainMethod::kLeaveToSwarm, MakeDrainRisk(spec, reason)};
    };
    const auto refusal =
        Admit({.service = spec.id, .reason = MoveReason::kDrain}, {.workload = &workload});
    if (start_first_ && refusal && !EndsByItself(*refusal)) return leave(*refusal);
    const auto no_room = Sources(service).empty() ? std::nullopt : WhyNoRoom(service);
    if (no_room) return leave(*no_room);
    if (!start_first_) return {};
    const auto no_overlap = WhyNotOverlap(spec);
    if (!no_overlap) return {DrainMethod::kOverlap};
    // Swarm's own drain is stop-first too, and leaves no constraint on the new task. But it does
    // not replace a task that never restarts.
    if (!MayConstrain(spec) && spec.restarts) return leave(*no_overlap);
    return {DrainMethod::kStopFirst, MakeDrainRisk(spec, *no_overlap)};
  }

  void PlanService(ServiceIndex service, bool sure_to_fit) {
    const auto& spec = model_.ServiceAt(service);
    auto step = ChooseStep(service);
    const bool replaced = spec.restarts || step.method != DrainMethod::kLeaveToSwarm;
    const auto sources = Sources(service);
    std::size_t unplaced = 0;
    for (const auto from : sources) {
      const auto candidates = replaced ? model_.Candidates(service) : std::vector<NodeIndex>();
      const bool interrupts = step.method != DrainMethod::kOverlap || candidates.empty();
      builder_.AddMove(service, from, candidates, MoveReason::kDrain, interrupts);
      unplaced += candidates.empty() ? 1 : 0;
    }
    if (unplaced > 0 && unplaced < sources.size()) {
      step.why = MakeDrainRisk(spec, WhyNoRoom(service).value_or(SkipReason::kNoCapacity));
      step.why->advice = fmt::format("{} of its {} tasks here will not fit; {}", unplaced,
                                     sources.size(), step.why->advice);
    }
    if (auto risk = step.why ? step.why : Doubt(service, sure_to_fit))
      builder_.AddSkip(std::move(*risk));
    drain_.steps[spec.id] = std::move(step);
  }

  // Why a service may be interrupted although the plan moves it cleanly.
  std::optional<Skip> Doubt(ServiceIndex service, bool sure_to_fit) const {
    const auto& spec = model_.ServiceAt(service);
    if (!start_first_) return std::nullopt;
    if (InOwnersRollout(spec)) return MakeDrainRisk(spec, SkipReason::kRolloutInProgress);
    if (model_.ReadyAtStart(service) < spec.replicas)
      return MakeDrainRisk(spec, SkipReason::kDegraded);
    if (sure_to_fit) return std::nullopt;
    return Skip{spec.name,
                spec.host_ports.empty() ? SkipReason::kNoCapacity : SkipReason::kHostPort,
                "room is tight, and other tasks may take it first, since Swarm places them in no "
                "fixed order; add a node"};
  }

  SchedulerModel model_;
  PlanBuilder builder_;
  bool start_first_;
  std::set<NodeIndex> leaving_;
  DrainPlan drain_;
};

}  // namespace

DrainPlan PlanDrain(const state::Snapshot& cluster, std::set<state::NodeId> leaving,
                    DrainStrategy strategy) {
  for (const auto& node : cluster.nodes) {
    if (node->BeingDrained()) leaving.insert(node->id);
  }
  return DrainPlanner(WithUnknownNodesReady(cluster), leaving, strategy).Run();
}

}  // namespace swarmctl::planning
