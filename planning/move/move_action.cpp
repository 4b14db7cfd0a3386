#include "planning/move/move_action.hpp"

#include <algorithm>

#include "planning/health/slots.hpp"

namespace swarmctl::planning {

using namespace std::chrono_literals;

WriteMove Advance(state::MoveRecord record, state::MoveStep step, state::SpecEdits edits) {
  record.step = step;
  record.edits = std::move(edits);
  ++record.writes;
  return {std::move(record)};
}

WaitFor Poll(const MoveFacts& facts) {
  return {std::clamp<Duration>(facts.unchanged_for / 100, kLeastPoll, 2s)};
}

std::optional<WaitFor> AwaitRollout(const MoveFacts& facts) {
  const auto& service = facts.workload.service;
  if (!service.move->OwnerWrote()) return std::nullopt;
  if (service.rollout == state::Rollout::kRunning) return WaitFor{1s, WaitFor::Cause::kRollout};
  if (service.rollout == state::Rollout::kPaused) return WaitFor{10s, WaitFor::Cause::kRollout};
  // Swarm shows a rollout only a moment after the write that began it.
  if (facts.unchanged_for < 1s) return Poll(facts);
  return std::nullopt;
}

std::optional<MoveAction> AwaitRoom(const MoveFacts& facts, const state::MoveRecord& record) {
  const auto slots = SlotsOf(facts.workload, facts.store, record.since);
  const bool settling = facts.unchanged_for < kOrchestratorLag;
  auto write = Advance(record, record.step, record.edits);
  if (record.scaled_down > 0) {
    if (settling && std::ssize(slots) > record.Written()) return Poll(facts);
    write.record.scaled_down = 0;
    return write;
  }
  const auto unplaced =
      std::ranges::count_if(slots, [](const Slot& slot) { return slot.live && slot.node.Empty(); });
  // Swarm may not have made the tasks for the last write yet, or our view may not show them.
  const bool missing =
      std::ssize(slots) < record.Written() &&
      (settling || (facts.workload.service.restarts && facts.unchanged_for < 3 * kOrchestratorLag));
  if (unplaced == 0 && !missing) return std::nullopt;
  if (settling || unplaced == 0) return Poll(facts);
  if (CountDroppedByScheduler(facts.workload) == 0)
    return WaitFor{std::clamp<Duration>(facts.unchanged_for / 20, 1s, 10s), WaitFor::Cause::kRoom};
  write.record.scaled_down = std::min(unplaced, record.replicas);
  return write;
}

}  // namespace swarmctl::planning
