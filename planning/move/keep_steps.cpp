#include "planning/move/keep_steps.hpp"

#include <algorithm>

#include "planning/model/keeping.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/slots.hpp"

namespace swarmctl::planning {
namespace {

using state::MoveStep;

// Each node that it is kept for runs it again, and is here to stay.
bool IsBack(const MoveFacts& facts, const state::MoveRecord& record) {
  const auto& store = facts.store;
  const auto leaves = [&](const state::NodeId& id) {
    const auto* node = store.Find(id);
    return node != nullptr && (node->BeingDrained() || node->OutForRound() ||
                               node->availability == state::Availability::kDrain);
  };
  const auto runs_on = [&](const state::NodeId& id) {
    return std::ranges::any_of(facts.workload.tasks, [&](const state::Task& task) {
      return task.node == id && store.IsReady(task);
    });
  };
  if (std::ranges::any_of(record.from, leaves)) return false;
  return std::ranges::all_of(record.from, runs_on) ||
         (record.replicas > 0 && store.CountReady(facts.workload) >= record.replicas);
}

// A pin of several replicas names the nodes to avoid, so one that joins later can take a task.
// After a scale-down, the missing tasks may simply have been removed.
bool HasEscaped(const MoveFacts& facts, const state::MoveRecord& record) {
  const auto deserted = [&](const state::NodeId& id) { return !facts.workload.WantedOn(id); };
  return record.edits.pinned.Empty() && record.replicas > 0 &&
         facts.store.CountReady(facts.workload) >= record.replicas &&
         std::ranges::all_of(record.from, deserted) && record.replicas >= record.on_source;
}

}  // namespace

std::optional<WriteMove> BeginKeep(const state::Workload& workload, const state::Store& store,
                                   std::vector<state::NodeId> nodes) {
  std::vector<state::NodeId> all;
  for (const auto& [id, node] : store.Nodes()) all.push_back(id);
  const auto pin = PinFor(workload, all);
  if (!pin) return std::nullopt;
  return Advance({.from = std::move(nodes),
                  .on_source = workload.service.replicas,
                  .stop_first = true,
                  .replicas = workload.service.replicas,
                  .since = NewestTaskVersion(workload.tasks),
                  .proven_until = WallTime::max(),
                  .engine = EnginesOf(store).leader},
                 MoveStep::kKeep, *pin);
}

MoveAction NextKeepAction(const MoveFacts& facts) {
  const auto& service = facts.workload.service;
  auto record = service.move->record;
  record.owner_wrote = service.move->OwnerWrote();
  const auto unpin = [&] {
    record.withheld = 0;
    return Advance(record, MoveStep::kRetire);
  };
  if (facts.released || service.move->constraint_removed || !Keeps(service, std::nullopt))
    return unpin();

  auto again = Advance(record, MoveStep::kKeep, record.edits);
  for (const auto& node : facts.leaving) {
    if (facts.workload.WantedOn(node) && std::ranges::count(record.from, node) == 0)
      again.record.from.push_back(node);
  }
  // The second write puts the pin into the previous spec too, where a rollback would find none.
  if (record.writes < 2 || again.record.from != record.from) return again;

  WaitFor wait{std::chrono::seconds(2), WaitFor::Cause::kNode};
  const auto stopping = [&](const auto& task) { return IsStopping(task, facts.store); };
  if (AwaitRollout(facts) ||
      (std::ranges::any_of(facts.workload.tasks, stopping) && record.withheld == 0))
    return wait;
  if (auto room = AwaitRoom(facts, record))
    return std::holds_alternative<WriteMove>(*room) || record.withheld > 0 ? *room : wait;
  if (HasEscaped(facts, record)) {
    auto write = unpin();
    write.harm = DataLeft(service);
    return write;
  }
  if (!IsBack(facts, record)) return wait;

  // If the managers were upgraded meanwhile, the next write may replace its tasks. That must happen
  // while they are still pinned.
  again.record.engine = EnginesOf(facts.store).leader;
  if (service.stored_differently_since != 0 && again.record.engine != record.engine) return again;
  if (facts.unchanged_for < kOrchestratorLag || service.rollout == state::Rollout::kRunning)
    return wait;
  return unpin();
}

}  // namespace swarmctl::planning
