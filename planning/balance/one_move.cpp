#include "planning/balance/one_move.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/drain/request.hpp"
#include "planning/model/plan_builder.hpp"
#include "planning/model/safety.hpp"

namespace swarmctl::planning {
namespace {

const state::Workload* WorkloadNamed(const state::Store& store, const std::string& name) {
  for (const auto& [id, workload] : store.Workloads()) {
    if (id.text == name || workload->service.name == name) return workload.get();
  }
  return nullptr;
}

}  // namespace

Result<OneMove> PlanOneMove(const state::Store& store, const std::string& name,
                            const std::string& node, const std::string& destination,
                            const PassPolicy& policy) {
  const auto* workload = WorkloadNamed(store, name);
  if (workload == nullptr) return Error{"no service has the name " + Quote(name)};
  const auto found = ResolveTarget(store, Named{node});
  if (const auto* refusal = std::get_if<Refused>(&found)) return Error{refusal->message};
  const auto& spec = workload->service;
  const auto refuse = [&](SkipReason reason) {
    return Error{fmt::format("{} cannot move ({}): {}", spec.name, Name(reason),
                             MakeSkip(spec, reason).advice)};
  };
  const auto cluster = store.Snap();
  SchedulerModel model(cluster);
  const auto service = *model.Find(spec.id);
  const auto from = *model.Find(std::get<state::NodeId>(found));
  if (model.CountOn(service, from) == 0)
    return Error{fmt::format("{} has no task on {}", spec.name, Quote(node))};
  if (const auto reason =
          WhyLeftAlone(policy, *workload, model.ReadyAtStart(service), MoveReason::kByHand))
    return refuse(*reason);
  if (model.UnsafeToUpdate(from)) return refuse(SkipReason::kNodeUnsafeToUpdate);

  std::optional<NodeIndex> chosen;
  if (!destination.empty()) {
    const auto named = ResolveTarget(store, Named{destination});
    if (const auto* refusal = std::get_if<Refused>(&named)) return Error{refusal->message};
    chosen = model.Find(std::get<state::NodeId>(named));
  }
  const auto why_not = [&](NodeIndex to) -> std::optional<SkipReason> {
    if (chosen && to != chosen) return SkipReason::kNoOtherNode;
    if (model.NodeAt(to).opted_out) return SkipReason::kNodeOptedOut;
    if (model.UnsafeToUpdate(to)) return SkipReason::kNodeUnsafeToUpdate;
    return WhyAvoided(policy, spec.id, model.NodeAt(to).id);
  };
  const auto wanted = [&](NodeIndex to) { return !why_not(to); };
  const bool stop_first = WhyNotOverlap(spec).has_value();
  const bool hold = !stop_first && !model.Obstacle(service, from);
  model.Close(from);
  if (const auto reason = model.WhyNoRoom(service))
    return refuse(reason == SkipReason::kConstrained && spec.needs.constraints.empty()
                      ? SkipReason::kNoOtherNode
                      : *reason);

  PlacementEdits edits;
  auto candidates = model.Candidates(service);
  if (const auto unwanted = std::ranges::find_if_not(candidates, wanted);
      unwanted != candidates.end()) {
    const auto steered = MayConstrain(spec) ? model.Steer(service, {}, wanted) : std::nullopt;
    if (!steered && chosen) {
      return Error{
          fmt::format("Swarm cannot be made to put the new task of {} on {}: that node must be "
                      "active, have room, "
                      "and have fewer of its replicas than the others that run it",
                      spec.name, Quote(destination))};
    }
    if (!steered) return refuse(*why_not(*unwanted));
    edits = *steered;
    candidates = model.Candidates(service, edits);
  }
  auto move =
      PlanBuilder(model).AddMove(service, from, candidates, MoveReason::kByHand, stop_first);
  move.steering.ignore_spread = edits.ignore_spread;
  for (const auto excluded : edits.excluded)
    move.steering.excluded.push_back(model.NodeAt(excluded).id);
  return OneMove{std::move(move), hold};
}

}  // namespace swarmctl::planning
