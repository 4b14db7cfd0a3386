#include "planning/move/move_steps.hpp"

#include <algorithm>

#include "planning/model/safety.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/timing.hpp"
#include "planning/move/keep_steps.hpp"
#include "planning/move/scale_down.hpp"

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;
using state::MoveRecord;
using state::MoveStep;

// While a service is unplaceable it can start no task, so those steps are polled fastest.
constexpr Duration kMarkPoll = 20ms;
constexpr Duration kProbeLength = 500ms;
constexpr Duration kSoakPoll = 500ms;
constexpr Duration kLongestCleanUp = 30s;
constexpr std::string_view kCutShort = "the leader changed while its replacement was starting";

class MoveMachine {
 public:
  explicit MoveMachine(const MoveFacts& facts)
      : facts_(facts),
        record_(facts.workload.service.move->record),
        overwritten_(facts.workload.service.move->overwritten),
        slots_(SlotsOf(facts.workload, facts.store, record_.since)) {
    record_.owner_wrote = facts.workload.service.move->OwnerWrote();
  }

  MoveAction Next() {
    auto action = Decide();
    return MustWaitForStop(action) ? Poll() : action;
  }

 private:
  MoveAction Decide() {
    // Someone else's rollout must not run under our placement or our update policy.
    if (overwritten_ && !record_.edits.Empty() && record_.step != MoveStep::kKeep) {
      if (record_.step == MoveStep::kProbe) return Abandon("the service was updated meanwhile");
      return record_.extra > 0 ? Advance(record_, MoveStep::kAdd) : Retire();
    }
    switch (record_.step) {
      case MoveStep::kProbe:
        return AfterProbe();
      case MoveStep::kAdd:
        return AfterAdd();
      case MoveStep::kMark:
        return AfterMark();
      case MoveStep::kEvict:
        return AfterEvict();
      case MoveStep::kKeep:
        return NextKeepAction(facts_);
      case MoveStep::kRetire:
        break;
    }
    return AfterRetire();
  }

  // A stopping task is left in peace, unless edits of ours must come out of the spec at once.
  bool MustWaitForStop(const MoveAction& action) const {
    const auto& edits = record_.edits;
    const bool urgent = edits.unplaceable || !edits.excluded.empty() || record_.withheld > 0 ||
                        record_.step == MoveStep::kKeep || (overwritten_ && !edits.Empty());
    if (std::holds_alternative<WaitFor>(action) || urgent) return false;
    const auto* write = std::get_if<WriteMove>(&action);
    const auto count = write == nullptr ? record_.replicas : write->record.Written();
    return facts_.unchanged_for < LongestStop(Service()) &&
           WriteHidesStoppingTask(facts_.workload, facts_.store, count - std::ssize(slots_));
  }

  const state::Service& Service() const { return facts_.workload.service; }
  template <class Test>
  std::int64_t Count(Test test) const {
    return std::ranges::count_if(slots_, test);
  }
  bool AnyTwin() const { return Count(&Slot::twinned) > 0; }
  bool Settling() const { return facts_.unchanged_for < kOrchestratorLag; }
  // Even a move that is late gives Swarm time to act on the last write.
  bool Patient() const { return !facts_.late || facts_.unchanged_for < kLongestCleanUp; }
  bool NodesMayReturn() const { return facts_.store.NodesMayReturn(); }
  bool ForDrain() const {
    return std::ranges::any_of(record_.from, [&](auto& id) { return facts_.leaving.contains(id); });
  }
  std::int64_t OnLeavingNodes() const {
    return Count([&](const Slot& slot) { return slot.live && facts_.leaving.contains(slot.node); });
  }
  // A node waits for a service's pin, so that service must not wait for the node.
  bool AnyAboutToBeDrained() const {
    const bool may_wait = record_.stop_first || !facts_.needs_other_move;
    return std::ranges::any_of(slots_, [&](const Slot& slot) {
      const auto* node = facts_.store.Find(slot.node);
      return slot.live && !slot.resting && node != nullptr &&
             (node->availability == state::Availability::kDrain ||
              (may_wait && facts_.closing.contains(slot.node)));
    });
  }
  std::string FirstError() const {
    for (const auto& slot : slots_) {
      if (!slot.error.empty() && !(slot.Unplaceable() && (Settling() || NodesMayReturn())))
        return slot.error;
      if (!slot.crash.empty()) return slot.crash;
    }
    return "";
  }
  bool AnyStopping() const {
    return std::ranges::any_of(facts_.workload.tasks,
                               [&](const auto& task) { return IsStopping(task, facts_.store); });
  }
  // How much longer the newest replacement that runs must stay up.
  Duration SoakLeft() const {
    Duration left{};
    for (const auto& slot : slots_) {
      if (!slot.ready || slot.replacement.Empty()) continue;
      const auto seen = facts_.up_for.find(slot.replacement);
      left = std::max(
          left, SoakTime(Service()) - (seen == facts_.up_for.end() ? Duration() : seen->second));
    }
    return left;
  }

  WaitFor Poll() const { return planning::Poll(facts_); }

  WriteMove Retire() const {
    auto write = Advance(record_, MoveStep::kRetire);
    write.record.extra = 0;
    return write;
  }

  WriteMove Abandon(std::string why) {
    if (record_.abandoned.empty()) record_.abandoned = std::move(why);
    return Retire();
  }

  std::int64_t Surplus() const { return Count(&Slot::live) - record_.Written(); }

  // Swarm's orchestrator can lose a race with its own scheduler, and does not retry the removal.
  // The slot that it missed would pass for a marked one, and the next scale-down would take two.
  std::optional<WriteMove> ScaleDownAgain() const {
    if (Surplus() <= 0 || Settling() || facts_.late) return std::nullopt;
    if (Count(&Slot::GoesFirst) >= Surplus()) return Advance(record_, record_.step);
    auto write = Advance(record_, MoveStep::kAdd);
    write.record.extra += Surplus();
    return write;
  }

  // Swarm leaves tasks alone when only the placement changes, unless the stored registry credential
  // has changed since they started. The API does not show that, but a twin under the probe does.
  MoveAction AfterProbe() {
    if (Count([](const Slot& slot) { return slot.twinned && slot.ready; }) > 0) {
      // Or an older Engine last wrote it. Then undoing the probe would replace its tasks as well,
      // by the owner's policy, so the move goes on without steering.
      if (!record_.stop_first && !record_.engine.empty()) return Launch(record_, {}, true);
      return Abandon("a placement change would restart it, as after a new registry credential");
    }
    if (!facts_.intent || facts_.cancelled) return Abandon("interrupted before it began");
    if (facts_.unchanged_for < kProbeLength) return WaitFor{kMarkPoll};
    if (!facts_.intent->Empty() && !MaySteer(facts_.workload, *facts_.intent)) {
      return Abandon("its tasks changed places meanwhile");
    }
    return Launch(record_, *facts_.intent, false);
  }

  MoveAction AfterEvict() {
    const bool left = CountLiveOn(slots_, record_.from) <= record_.on_source - record_.count;
    if (left && Count(&Slot::GoesFirst) == 0) return Retire();
    if (!Settling() && !NodesMayReturn() && Count(&Slot::Unplaceable) > 0) {
      return Abandon(FirstError());
    }
    if (facts_.unchanged_for > kLongestCleanUp) return Abandon("Swarm did not replace the task");
    return Poll();
  }

  // A rollout that cannot place a task never ends, and our extra replicas may be what is in its
  // way. While any task is starting, or has just started, it may still advance, and a write would
  // make it stop the next.
  bool BlocksRollout() const {
    const auto stuck = [](const state::Task& task) {
      return task.Wanted() && task.node.Empty() && !task.error.empty();
    };
    const auto starting = [&](const state::Task& task) {
      return task.Wanted() && task.state < state::TaskState::kRunning &&
             facts_.store.NodeIsUp(task.node);
    };
    const auto just_started = [](const auto& up) { return up.second < kOrchestratorLag; };
    return record_.owner_wrote && facts_.late && record_.extra > 0 && !Settling() &&
           std::ranges::none_of(facts_.up_for, just_started) &&
           std::ranges::none_of(facts_.workload.tasks, starting) &&
           facts_.workload.service.rollout == state::Rollout::kRunning &&
           std::ranges::any_of(facts_.workload.tasks, stuck);
  }

  MoveAction AfterAdd() {
    if (BlocksRollout()) return Abandon("its rollout found no room");
    if (const auto wait = AwaitRollout(facts_)) return *wait;
    if (record_.extra == 0) return Abandon("the service was scaled meanwhile");
    // Until Swarm has acted on the last write, the slots say nothing about the next.
    const bool counted = std::ssize(slots_) == record_.replicas + record_.extra;
    const bool placed =
        Count([](auto& slot) { return slot.node.Empty() && slot.error.empty(); }) == 0;
    if (Settling() && !(counted && placed)) return WaitFor{kMarkPoll};
    // A task that replaces a failed one is about to be placed, and would not go first after all.
    if (!placed && Patient() && !Forced()) return Poll();
    if (const auto wait = AwaitReplacedTasks()) return *wait;
    if (AnyTwin() && facts_.unchanged_for < kLongestCleanUp) return WaitFor{kMarkPoll};
    if (const auto again = ScaleDownAgain()) return *again;
    if (Count(&Slot::cut_short) > 0 && record_.abandoned.empty()) record_.abandoned = kCutShort;
    if (const auto fold = FoldInDrains()) return *fold;
    if (const auto withdrawal = WithdrawUnplaceable()) return *withdrawal;

    auto scale_down = Assess();
    if (record_.abandoned.empty() && !Forced()) {
      const bool serve = ReplacementsServe(scale_down);
      if (!serve || SoakLeft() > Duration()) {
        record_.abandoned = WhyGiveUp(serve);
        if (record_.abandoned.empty()) return AwaitReplacements(serve);
        scale_down = Assess();
      }
    }
    std::optional<Harm> harm;
    if (record_.abandoned.empty() && ReplacementsServe(scale_down)) {
      if (SoakLeft() > Duration()) harm = SoakShortened(Service(), SoakLeft());
      record_.proven_until = NewestTaskTime(facts_.workload.tasks);
    } else if (record_.abandoned.empty()) {
      harm = Interrupted(Service(), kNotInTime);
    }
    auto write = scale_down.marked >= scale_down.needed ? Retire() : Mark(scale_down);
    write.harm = std::move(harm);
    return write;
  }

  MoveAction AwaitReplacements(bool soaking) const {
    // Steering and the guard have done their work once the task is placed. Until then, a write
    // would make the scheduler give up on it.
    if (!record_.edits.Empty() && Count(&Slot::Unplaceable) == 0)
      return Advance(record_, MoveStep::kAdd);
    if (soaking) return WaitFor{std::min(SoakLeft(), kSoakPoll), WaitFor::Cause::kSoak};
    return Poll();
  }

  // The guarded write did make Swarm replace every task. Another would have it stop the old ones
  // first, so it waits for as long as that rollout can advance.
  std::optional<WaitFor> AwaitReplacedTasks() const {
    const bool guarded = record_.marks == 0 && record_.edits.updater;
    if (!guarded || (Service().rollout != state::Rollout::kRunning && !AnyTwin()))
      return std::nullopt;
    const bool stuck = std::ranges::any_of(facts_.workload.tasks, [](const state::Task& task) {
      return task.Wanted() && task.node.Empty() && !task.error.empty();
    });
    if (facts_.late || (stuck && !Settling())) return std::nullopt;
    auto wait = Poll();

    if (!stuck) wait.harm = TasksReplaced(Service());
    return wait;
  }

  // In a drain, replacements that fit nowhere are withdrawn, and the others make a wave. Left in
  // place, they would be stranded by our next write. Swarm's own drain makes them anew if need be.
  std::optional<WriteMove> WithdrawUnplaceable() {
    const auto unplaceable = std::min(Count(&Slot::Unplaceable), record_.extra);
    if (!ForDrain() || !record_.abandoned.empty() || unplaceable == 0) return std::nullopt;
    const auto starting =
        Count([](const Slot& slot) { return !slot.ready && !slot.resting && !slot.Unplaceable(); });
    if (!Forced() && (Settling() || NodesMayReturn() || starting > 0)) return std::nullopt;
    record_.wave = true;
    if (unplaceable == record_.extra)
      return Abandon(std::ranges::find_if(slots_, &Slot::Unplaceable)->error);
    auto write = Advance(record_, MoveStep::kAdd);
    write.record.extra -= unplaceable;
    write.record.count = write.record.extra;
    return write;
  }

  // A drain takes over a move that is open: it now empties every leaving node of the service.
  std::optional<WriteMove> FoldInDrains() const {
    if (!facts_.may_overlap || !record_.abandoned.empty() || record_.wave || Forced())
      return std::nullopt;
    auto from = LeavingHolders();
    const auto count = OnLeavingNodes();
    if (count == 0 || (from == record_.from && count <= record_.extra)) return std::nullopt;
    auto write = Advance(record_, MoveStep::kAdd);
    write.record.from = std::move(from);
    write.record.count = write.record.on_source = count;
    write.record.extra = std::max(record_.extra, count);
    return write;
  }

  std::vector<state::NodeId> LeavingHolders() const {
    std::vector<state::NodeId> nodes;
    std::ranges::copy_if(facts_.leaving, std::back_inserter(nodes),
                         [&](const auto& node) { return CountLiveOn(slots_, {node}) > 0; });
    return nodes;
  }

  // Whether a drain's old tasks must go although their replacements are not ready or have not
  // soaked. They would stop anyway, and retiring them leaves the extra ones as their replacements.
  bool Forced() const {
    if (!ForDrain()) return false;
    const auto overdue = [&](const Slot& slot) {
      return slot.live && Among(record_.from, slot.node) && facts_.overdue.contains(slot.node);
    };
    return Count(overdue) > 0 || (record_.step == MoveStep::kMark && record_.forced);
  }

  ScaleDown Assess() const {
    if (!record_.abandoned.empty()) {
      // Replacements go before any task that was there already, be they unproven or not ready.
      const auto unfit = [](const Slot& slot) {
        return !slot.ready && (!slot.resting || !slot.replacement.Empty());
      };
      // A ready one goes only if all that are not ready go too.
      const bool enough = Count(unfit) >= record_.extra ||
                          Count([&](auto& slot) { return unfit(slot) && !slot.GoesFirst(); }) > 0;
      const bool only_cut_short = Count(&Slot::cut_short) >= record_.extra;
      return AssessScaleDown(slots_, record_.extra, [&](const Slot& slot) {
        if (only_cut_short) return slot.cut_short;
        return unfit(slot) || (!enough && !slot.replacement.Empty());
      });
    }
    const auto overdue = Count([&](auto& slot) { return facts_.overdue.contains(slot.node); });
    if (overdue > 0 && overdue < CountLiveOn(slots_, record_.from)) {
      // Another of its nodes has time left, so that one's tasks stay for a later move.
      return AssessScaleDown(slots_, record_.extra, [&](const Slot& slot) {
        return facts_.overdue.contains(slot.node) || !slot.ready;
      });
    }
    // If more must go than the source still holds, Swarm would choose the rest, and maybe ready
    // ones.
    const bool more_must_go = Forced() && CountLiveOn(slots_, record_.from) < record_.extra;
    return AssessScaleDown(slots_, record_.extra, [&](const Slot& slot) {
      return Among(record_.from, slot.node) || (more_must_go && !slot.ready && !slot.resting);
    });
  }

  // A service that was degraded keeps what it had. A slot that is starting for the first time may
  // be ours, so it is always waited for.
  bool ReplacementsServe(const ScaleDown& scale_down) const {
    const auto starting = Count([&](const Slot& slot) {
      return !slot.ready && !slot.resting && slot.error.empty() && !Among(record_.from, slot.node);
    });
    return starting == 0 && scale_down.ready_if_marked >= record_.ready;
  }

  // A drain does not give up: the old tasks serve while Swarm retries, until the node is overdue.
  std::string WhyGiveUp(bool soaking) const {
    if (ForDrain()) return "";
    if (facts_.cancelled) return "cancelled";
    if (auto error = FirstError(); !error.empty()) return error;
    if (CountLiveOn(slots_, record_.from) > record_.on_source)
      return "the new task landed on the source";
    return facts_.late && !soaking ? "the new task was not ready in time" : "";
  }

  // Swarm picks at random among the slots that it thinks outdated, which may be all of them. After
  // a miss, one slot at a time gives the best odds.
  WriteMove Mark(const ScaleDown& scale_down) {
    if (record_.marks >= std::min<std::int64_t>(20 + 8 * record_.replicas, 200)) {
      return Abandon("Swarm kept marking the wrong task");
    }
    const auto parallelism = record_.marks == 0 ? scale_down.needed : scale_down.marked + 1;
    auto write = Advance(record_, MoveStep::kMark,
                         {.excluded = scale_down.nodes,
                          .unplaceable = true,
                          .updater = {{.parallelism = parallelism, .stall = true}}});
    write.record.forced = Forced();
    ++write.record.marks;
    if (scale_down.bystanders || parallelism < scale_down.needed) write.pause = scale_down.nodes;
    return write;
  }

  // A mark is never followed directly by another, because a second write while a slot is marked
  // makes Swarm stop the old task at once.
  MoveAction AfterMark() {
    const auto scale_down = Assess();
    const auto asked = record_.edits.updater ? record_.edits.updater->parallelism : 1;
    const auto unmark = [&] {
      return Advance(record_, MoveStep::kAdd, {.updater = {{.parallelism = asked}}});
    };
    if (scale_down.wrong_marked) return unmark();
    if (scale_down.marked < std::min(scale_down.needed, asked)) {
      if (Settling()) return WaitFor{kMarkPoll};
      return unmark();
    }
    const bool all = scale_down.marked >= scale_down.needed;
    const auto ready_after =
        all ? scale_down.ready_if_now
            : Count([](const Slot& slot) { return slot.ready && !slot.GoesFirst(); });
    if (record_.abandoned.empty() && !Forced() && ready_after < record_.ready) return unmark();
    if (all) return Retire();
    auto write = unmark();
    write.record.extra -= scale_down.marked;
    return write;
  }

  // Goes straight on to another round: for the next wave, for a node that began to leave meanwhile,
  // or in place of replacements that a failover cut short. Ending first would take two more writes,
  // and would have to wait for the retired tasks to stop.
  std::optional<WriteMove> NextRound() const {
    auto record = record_;
    const bool cut_short = record_.abandoned == kCutShort;
    if (const auto leaving = LeavingHolders(); !leaving.empty()) {
      const bool progressed =
          record_.abandoned.empty() && CountLiveOn(slots_, record_.from) < record_.on_source;
      const auto is_new = [&](const auto& node) { return !Among(record_.from, node); };
      const auto overdue = [&](const auto& node) { return facts_.overdue.contains(node); };
      if (!facts_.may_overlap || std::ranges::any_of(leaving, overdue) ||
          (record_.wave && AnyStopping()) ||
          !(progressed || cut_short || std::ranges::any_of(leaving, is_new))) {
        return std::nullopt;
      }
      record.from = leaving;
      record.count = OnLeavingNodes();
    } else if (!cut_short || facts_.cancelled || facts_.late) {
      return std::nullopt;
    }
    record.abandoned.clear();
    record.stop_first = record.forced = record.wave = false;
    record.marks = record.withheld = 0;
    record = WithStart(std::move(record), facts_.workload, facts_.store);
    if (record.count == 0) return std::nullopt;
    auto write = Launch(std::move(record), {}, false);
    if (Count(&Slot::cut_short) > 0) write.harm = StartCutShort(Service());
    return write;
  }

  MoveAction AfterRetire() const {
    if (record_.withheld > 0) return *AwaitRoom(facts_, record_);
    if (const auto wait = AwaitRollout(facts_)) return *wait;
    if (const auto again = ScaleDownAgain()) return *again;
    if (Patient() && (Surplus() > 0 || AnyTwin())) return Poll();
    if (const auto round = NextRound()) {
      // Just after a failover, the source may be the only node that is known to be ready.
      if (NodesMayReturn() && LeavingHolders().empty()) return Poll();
      return *round;
    }
    // Swarm's own drain is about to replace a task, or has done so unseen. Our last writes would
    // strand the replacement if it finds no room.
    if (Patient() && AnyAboutToBeDrained()) return Poll();
    const bool drain_waits = facts_.needs_other_move && OnLeavingNodes() > 0 && !ForDrain();
    if (Patient() && AnyStopping() && !drain_waits) return Poll();
    if (const auto room = AwaitRoom(facts_, record_); room && !drain_waits) return *room;
    return Outcome(drain_waits);
  }

  MoveAction Outcome(bool drain_waits) const {
    if (!record_.abandoned.empty()) return EndMove{record_.abandoned};
    if (record_.count == 0) return EndMove{};  // It was only kept.
    if (CountLiveOn(slots_, record_.from) >= record_.on_source)
      return EndMove{"the task did not leave"};
    if (Count(&Slot::cut_short) > 0) return EndMove{"", StartCutShort(Service())};
    if (record_.forced) {
      if (Count(&Slot::ready) < std::min(record_.ready, record_.replicas))
        return EndMove{"the old task had to stop before the new one was ready"};
      const auto unproven =
          UnprovenRestarts(facts_.workload, record_.from, record_.since, facts_.up_for);
      if (!unproven.empty()) return EndMove{unproven.front()};
    }
    if (!record_.stop_first || Count(&Slot::ready) >= std::min(record_.ready, record_.replicas) ||
        drain_waits || facts_.cancelled) {
      return EndMove{"", RequestsLost(Service())};
    }
    if (auto error = FirstError(); !error.empty()) return EndMove{std::move(error)};
    if (facts_.late) return EndMove{"the new task was not ready in time"};
    return Poll();
  }

  const MoveFacts& facts_;
  MoveRecord record_;
  bool overwritten_;
  std::vector<Slot> slots_;
};

}  // namespace

MoveAction NextMoveAction(const MoveFacts& facts) { return MoveMachine(facts).Next(); }

bool IsRetiring(const MoveRecord& record) {
  return (record.step == MoveStep::kMark || record.step == MoveStep::kRetire) &&
         !record.stop_first && !record.forced && record.abandoned.empty();
}

std::vector<state::NodeId> ExcludedSources(const MoveRecord& record) {
  if (record.step == MoveStep::kMark) return record.edits.excluded;
  return record.step == MoveStep::kEvict ? record.from : std::vector<state::NodeId>();
}

}  // namespace swarmctl::planning
