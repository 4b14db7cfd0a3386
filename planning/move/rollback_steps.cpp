#include "planning/move/rollback_steps.hpp"

#include <algorithm>

#include "planning/model/side_effects.hpp"
#include "planning/model/staying.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::planning {

CleanUp NextCleanUp(const state::Workload& workload, const state::Store& store,
                    Duration since_update, const std::set<state::NodeId>& closing) {
  using namespace std::chrono_literals;
  using Duty = state::RollbackState::Duty;
  const auto& service = workload.service;
  const auto& rollback = service.rollback;
  if (rollback.duty == Duty::kNone) return CleanUp::kNone;
  if (service.rollout == state::Rollout::kPaused) return CleanUp::kLater;

  // A time in the future is by another manager's clock, and says nothing.
  const auto within = [&](Duration span) { return since_update >= 0s && since_update < span; };
  // Swarm shows a rollout only a moment after the write that began it. The end of a move begins
  // none.
  const bool ended_move = rollback.after_move && !rollback.unsaved;
  if (service.rollout == state::Rollout::kRunning || (!ended_move && within(1s)) ||
      (within(LongestStop(service)) && WriteHidesStoppingTask(workload, store, 0))) {
    return CleanUp::kSoon;
  }
  // Swarm's own drain is about to replace a task. If our write came just after that, it would
  // make the scheduler drop a replacement that finds no room.
  if (std::ranges::any_of(closing, [&](const auto& node) { return workload.WantedOn(node); }))
    return CleanUp::kSoon;
  if (WriteDropsWaitingTask(workload)) return CleanUp::kLater;

  const bool marker_missing = rollback.duty == Duty::kHideMove && !rollback.marker.Empty();
  return rollback.unsaved || marker_missing ? CleanUp::kWriteMarker : CleanUp::kWriteOwnerSpec;
}

bool RollbackMayHideWriter(const state::Service& service, Duration since_update) {
  return service.move && service.move->record.scaled_down > 0 && service.move->overwritten &&
         service.rollout != state::Rollout::kNone && NeedsSoleWriter(service) &&
         std::chrono::abs(since_update) < LongestStop(service);
}

json::object RestoredSpec(json::object saved, const state::Service& current,
                          std::optional<state::MoveRecord> pin) {
  // If the two releases differ only in their count or labels, an older counter would restart them.
  ObjectAt(saved, "TaskTemplate")["ForceUpdate"] = current.force_update;
  if (!pin) return state::WithRollbackPolicy(std::move(saved));
  pin->replicas = JsonView(saved)["Mode"]["Replicated"]["Replicas"].Integer();
  return state::WithMove(std::move(saved), *pin);
}

}  // namespace swarmctl::planning
