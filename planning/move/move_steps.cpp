#include "planning/move/move_steps.hpp"

#include "planning/model/safety.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/timing.hpp"
#include "planning/move/add_steps.hpp"
#include "planning/move/gates.hpp"
#include "planning/move/retire_steps.hpp"

namespace swarmctl::planning {
namespace {

using state::MoveRecord;
using state::MoveStep;

constexpr Duration kTrialLength = std::chrono::milliseconds(500);

class MoveMachine : MoveView {
 public:
  explicit MoveMachine(const MoveFacts& facts)
      : MoveView(facts), overwritten_(facts.workload.service.move->overwritten) {}

  MoveAction Next() {
    auto action = Decide();
    return MustWaitForStop(action) ? Poll() : action;
  }

 private:
  MoveAction Decide() {
    // Someone else's rollout must not run under our placement or our update policy.
    if (overwritten_ && !record_.edits.Empty()) {
      if (record_.step == MoveStep::kTrial) return Abandon(kUpdated);
      return record_.extra > 0 ? Advance(record_, MoveStep::kAdd) : Retire();
    }
    switch (record_.step) {
      case MoveStep::kTrial:
        return AfterTrial();
      case MoveStep::kAdd:
        return NextAfterAdd(*this);
      case MoveStep::kMark:
        return NextAfterMark(*this);
      case MoveStep::kEvict:
        if (record_.kind == state::MoveKind::kBack) return AfterMoveBack();
        return record_.edits.unplaceable ? AwaitExit() : AfterEvict();
      case MoveStep::kKeep:  // NextPinAction has that step.
      case MoveStep::kRetire:
        break;
    }
    return NextAfterRetire(*this);
  }

  // A stopping task is left in peace, unless edits of ours must come out of the spec at once.
  bool MustWaitForStop(const MoveAction& action) const {
    const auto& edits = record_.edits;
    const bool urgent = edits.unplaceable || !edits.excluded.empty() || !edits.pinned.Empty() ||
                        record_.scaled_down > 0 || (overwritten_ && !edits.Empty());
    if (std::holds_alternative<WaitFor>(action) || urgent) return false;
    const auto* write = std::get_if<WriteMove>(&action);
    const auto count = write == nullptr ? record_.replicas : write->record.Written();
    return facts_.unchanged_for < LongestStop(Service()) &&
           WriteHidesStoppingTask(facts_.workload, facts_.store, count - std::ssize(slots_));
  }

  // Swarm leaves tasks alone when only the placement changes, unless the stored registry credential
  // has changed since they started. The API does not show that, but a twin under the trial does.
  MoveAction AfterTrial() {
    if (Count([](const Slot& slot) { return slot.twinned && slot.ready; }) > 0) {
      // Or an older Engine last wrote it. Then undoing the trial would replace its tasks as well,
      // by the owner's policy, so the move goes on without steering.
      if (!record_.StopsFirst() && !record_.engine.empty())
        return Launch(record_, Service(), {}, true);
      return Abandon(kWouldRestart);
    }
    if (!facts_.steering || facts_.cancelled) return Abandon(kNeverBegan);
    if (facts_.unchanged_for < kTrialLength) return WaitFor{kMarkPoll};
    if (!facts_.steering->Empty() && !MaySteer(facts_.workload, *facts_.steering)) {
      return Abandon(kTasksChangedPlaces);
    }
    return Launch(record_, Service(), *facts_.steering, false);
  }

  MoveAction AfterEvict() {
    const bool left = CountLiveOn(slots_, record_.from) <= record_.on_source - record_.count;
    if (left && Count(&Slot::GoesFirst) == 0) return Retire();
    if (!Settling() && !RoomMayReturn() && Count(&Slot::Unplaceable) > 0) {
      return Abandon(kTaskFailed, FirstError());
    }
    if (facts_.unchanged_for > kLongestCleanUp) return Abandon(kNotReplaced);
    return Poll();
  }

  // The replacement fits nowhere until the old task has exited, so the two never run together.
  MoveAction AwaitExit() {
    const bool evicted = CountLiveOn(slots_, record_.from) <= record_.on_source - record_.count;
    if (!evicted && facts_.unchanged_for > kLongestCleanUp) return Abandon(kNotReplaced);
    if (!evicted || !BeforeNewTaskStarts({facts_, record_, slots_}).Open()) return Poll();
    auto edits = record_.edits;
    edits.unplaceable = false;
    return Advance(record_, MoveStep::kEvict, std::move(edits));
  }

  // The drain makes the node active only after this move's first write.
  MoveAction AfterMoveBack() {
    if (auto edits = record_.edits; std::erase(edits.excluded, record_.back_to) > 0) {
      if (Settling() && Count(&Slot::live) < record_.replicas) return Poll();
      return Advance(record_, MoveStep::kEvict, std::move(edits));
    }
    const auto* node = facts_.store.Find(record_.back_to);
    if (node != nullptr && node->BeingDrained() && node->records.drain->waits) return Poll();
    if (node == nullptr || !node->MeantActive() || !facts_.store.NodeIsUp(node->id))
      return Abandon(kHomeClosed);
    const auto arrived = CountLiveOn(slots_, {node->id});
    if (Count(&Slot::GoesFirst) == 0 && arrived > 0 && (arrived >= record_.count || !Settling()))
      return Retire();
    const bool serves = Count(&Slot::ready) >= record_.ready;
    return facts_.late || serves ? Abandon(kNotTakenBack) : MoveAction(Poll());
  }

  bool overwritten_;
};

}  // namespace

MoveAction NextMoveAction(const MoveFacts& facts) { return MoveMachine(facts).Next(); }

bool IsRetiring(const MoveRecord& record) {
  return (record.step == MoveStep::kMark || record.step == MoveStep::kRetire) &&
         !record.StopsFirst() && !record.forced && !record.abandoned;
}

std::vector<state::NodeId> ExcludedSources(const MoveRecord& record) {
  if (record.step == MoveStep::kMark) return record.edits.excluded;
  return record.step == MoveStep::kEvict ? record.from : std::vector<state::NodeId>();
}

}  // namespace swarmctl::planning
