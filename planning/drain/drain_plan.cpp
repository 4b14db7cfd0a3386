#include "planning/drain/drain_plan.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/drain/room.hpp"
#include "planning/model/admission.hpp"
#include "planning/model/harm.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/plan_builder.hpp"
#include "planning/model/safety.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/slots.hpp"
#include "planning/model/timing.hpp"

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
  // `model` is of `cluster`, and Run leaves it as it was.
  DrainPlanner(const state::Snapshot& cluster, SchedulerModel& model,
               std::set<state::NodeId> leaving, const DrainPolicy& policy)
      : model_(model),
        builder_(model_),
        policy_(policy),
        engines_(EnginesOf(cluster)),
        start_first_(policy.strategy == DrainStrategy::kStartFirst) {
    for (const auto& node : cluster.nodes) {
      all_nodes_.push_back(node->id);
      if (node->BeingDrained()) leaving.insert(node->id);
    }
    for (const auto& id : leaving) {
      if (const auto node = model_.Find(id)) leaving_.insert(*node);
    }
  }

  DrainPlan Run() {
    for (const auto node : leaving_) model_.Close(node);
    std::vector<Demand> demands;
    for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) {
      if (Sources(service).empty()) continue;
      const auto& spec = model_.ServiceAt(service);
      if (spec.mode == state::Mode::kJob) {
        builder_.AddSkip({spec.name, SkipReason::kJob,
                          "a job is running on the node, and is neither moved nor waited for; let "
                          "it finish before the node goes down"});
      }
      if (spec.mode != state::Mode::kReplicated || PlanKeep(service)) continue;
      ForgetReplacedTasks(service);
      demands.push_back({service, std::ssize(Sources(service))});
    }
    const auto sure = SureToFit(model_, demands);
    for (std::size_t i = 0; i < demands.size(); ++i) PlanService(demands[i].service, sure[i]);
    drain_.plan = builder_.Finish();
    drain_.safe =
        drain_.plan.skipped.empty() && std::ranges::none_of(drain_.plan.moves, &Move::stop_first);
    RestoreModel();
    return std::move(drain_);
  }

 private:
  void RestoreModel() {
    for (const auto& move : drain_.plan.moves) {
      const auto service = *model_.Find(move.service);
      model_.Add(service, *model_.Find(move.from), 1);
      if (!move.to.Empty()) model_.Add(service, *model_.Find(move.to), -1);
    }
    for (const auto& [service, node] : forgotten_) model_.Add(service, node, 1);
    for (const auto node : leaving_) model_.Reopen(node);
  }

  // One entry for each of the service's tasks that must leave.
  std::vector<NodeIndex> Sources(ServiceIndex service) const {
    std::vector<NodeIndex> sources;
    for (const auto& [node, count] : model_.Holders(service)) {
      if (leaving_.contains(node)) sources.insert(sources.end(), count, node);
    }
    return sources;
  }

  // Says whether the service stays with its data. Its tasks then need no room elsewhere.
  bool PlanKeep(ServiceIndex service) {
    const auto& spec = model_.ServiceAt(service);
    if (!Keeps(spec, policy_.local_data) || WhyNotKeep(service)) return false;
    const auto risk = MakeDrainRisk(spec, SkipReason::kKept);
    for (const auto from : Sources(service))
      builder_.AddMove(service, from, {}, MoveReason::kDrain, true);
    builder_.AddSkip(risk);
    drain_.steps[spec.id] = {DrainMethod::kKeep, risk};
    return true;
  }

  std::optional<SkipReason> WhyNotKeep(ServiceIndex service) const {
    const auto& workload = model_.WorkloadAt(service);
    if (workload.service.Kept() || PinnedByOwner(workload.service)) return std::nullopt;
    const auto refusal = Admit({.service = workload.service.id, .reason = MoveReason::kDrain},
                               {.keep = true, .workload = &workload});
    if (refusal) return EndsByItself(*refusal) ? std::nullopt : refusal;
    return PinFor(workload, all_nodes_) ? std::nullopt : std::optional(SkipReason::kCannotKeep);
  }

  // An open move may have placed replacements already. Their old tasks need no room a second time.
  void ForgetReplacedTasks(ServiceIndex service) {
    const auto& spec = model_.ServiceAt(service);
    if (!spec.move) return;
    auto surplus = -spec.replicas;
    for (const auto& holding : model_.Holders(service)) surplus += holding.count;
    for (const auto node : Sources(service)) {
      if (surplus-- <= 0) break;
      model_.Add(service, node, -1);
      forgotten_.emplace_back(service, node);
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
    if (Keeps(spec, policy_.local_data)) return leave(*WhyNotKeep(service));
    for (const auto node : Sources(service)) {
      const auto refusal =
          Admit({spec.id, model_.NodeAt(node).id, {}, MoveReason::kDrain}, {.workload = &workload});
      // A service that was kept is unpinned first, and can then move as any other.
      if (start_first_ && refusal && !EndsByItself(*refusal) && refusal != SkipReason::kKept)
        return leave(*refusal);
    }
    const auto no_room = Sources(service).empty() ? std::nullopt : WhyNoRoom(service);
    if (no_room) return leave(*no_room);
    if (!start_first_) return {};
    const auto no_overlap = WhyNotOverlap(spec);
    if (!no_overlap) return {DrainMethod::kOverlap};
    // Swarm's own drain is stop-first too, and leaves no constraint on the new task. But it does
    // not replace a task that never restarts.
    // Nor does it write the service, which might replace the tasks that are to stay.
    const bool others_stay = std::ssize(Sources(service)) < spec.replicas;
    const bool write_harms =
        !MayConstrain(spec) || (others_stay && WriteMayReplaceTasks(spec, engines_));
    if (write_harms && spec.restarts) return leave(*no_overlap);
    return {DrainMethod::kStopFirst, MakeDrainRisk(spec, *no_overlap)};
  }

  void PlanService(ServiceIndex service, bool sure_to_fit) {
    const auto& spec = model_.ServiceAt(service);
    auto step = ChooseStep(service);
    const bool replaced = spec.restarts || step.method != DrainMethod::kLeaveToSwarm;
    const auto sources = Sources(service);
    const auto too_slow = step.method == DrainMethod::kOverlap ? TooSlow(service) : std::nullopt;
    std::size_t unplaced = 0;
    for (const auto from : sources) {
      const auto candidates = replaced ? model_.Candidates(service) : std::vector<NodeIndex>();
      const bool interrupts = step.method != DrainMethod::kOverlap || candidates.empty() ||
                              too_slow || RequestsLost(spec);
      builder_.AddMove(service, from, candidates, MoveReason::kDrain, interrupts);
      unplaced += candidates.empty() ? 1 : 0;
    }
    if (unplaced > 0 && unplaced < sources.size()) {
      step.why = MakeDrainRisk(spec, WhyNoRoom(service).value_or(SkipReason::kNoCapacity));
      step.why->advice = fmt::format("{} of its {} tasks here will not fit; {}", unplaced,
                                     sources.size(), step.why->advice);
    }
    if (auto risk = step.why ? step.why : too_slow ? too_slow : Doubt(service, sure_to_fit))
      builder_.AddSkip(std::move(*risk));
    drain_.steps[spec.id] = std::move(step);
  }

  std::optional<Skip> TooSlow(ServiceIndex service) const {
    const auto& workload = model_.WorkloadAt(service);
    const auto why = WhyTooSlow(workload, policy_.timeout);
    if (!why) return std::nullopt;
    return Skip{
        workload.service.name, SkipReason::kSlowStart,
        fmt::format("{}; use --timeout {}", *why, FormatDuration(TimeoutThatWouldDo(workload)))};
  }

  // Why a service may be interrupted although the plan moves it cleanly.
  std::optional<Skip> Doubt(ServiceIndex service, bool sure_to_fit) const {
    const auto& spec = model_.ServiceAt(service);
    if (!start_first_) return std::nullopt;
    if (InOwnersRollout(spec)) return MakeDrainRisk(spec, SkipReason::kRolloutInProgress);
    if (model_.ReadyAtStart(service) < spec.replicas)
      return MakeDrainRisk(spec, SkipReason::kDegraded);
    if (RequestsLost(spec)) return MakeDrainRisk(spec, SkipReason::kProxyRouting);
    if (sure_to_fit) return std::nullopt;
    return Skip{spec.name,
                spec.host_ports.empty() ? SkipReason::kNoCapacity : SkipReason::kHostPort,
                "room is tight, and other tasks may take it first, since Swarm places them in no "
                "fixed order; add a node"};
  }

  SchedulerModel& model_;
  PlanBuilder builder_;
  DrainPolicy policy_;
  Engines engines_;
  bool start_first_;
  std::vector<state::NodeId> all_nodes_;
  std::set<NodeIndex> leaving_;
  std::vector<std::pair<ServiceIndex, NodeIndex>> forgotten_;  // By ForgetReplacedTasks.
  DrainPlan drain_;
};

}  // namespace

std::optional<std::string> WhyTooSlow(const state::Workload& workload, Duration timeout) {
  const auto& spec = workload.service;
  const auto start = LastStartTime(workload);
  // Traefik does not send to a replacement until the soak has given it time to find it.
  const auto unseen =
      spec.lifecycle.routing == state::Routing::kSwarm ? Duration() : SoakTime(spec);
  const auto last_call = ScheduleFor(ScheduleDrain({}, timeout), workload).LastCall();
  if (Time() + start.value_or(Duration()) + unseen < last_call) return std::nullopt;
  auto needs = start ? "its last start took " +
                           FormatDuration(std::chrono::ceil<std::chrono::seconds>(*start))
                     : "";
  if (unseen > Duration())
    needs += (start ? ", and " : "") + ("Traefik needs " + FormatDuration(unseen)) +
             " to find a new task";
  return fmt::format("{}, which a drain of {} has no time for", needs, FormatDuration(timeout));
}

DrainPlan PlanDrain(const state::Snapshot& cluster, std::set<state::NodeId> leaving,
                    const DrainPolicy& policy) {
  const auto ready = WithUnknownNodesReady(cluster);
  SchedulerModel model(ready);
  return DrainPlanner(ready, model, std::move(leaving), policy).Run();
}

void PlanEachDrain(const state::Snapshot& cluster, const std::vector<state::NodeId>& nodes,
                   const DrainPolicy& policy,
                   const std::function<void(const state::NodeId&, const DrainPlan&)>& visit) {
  const auto ready = WithUnknownNodesReady(cluster);
  SchedulerModel model(ready);
  for (const auto& node : nodes) visit(node, DrainPlanner(ready, model, {node}, policy).Run());
}

}  // namespace swarmctl::planning
