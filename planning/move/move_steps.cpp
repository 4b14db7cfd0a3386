#include "planning/move/move_steps.hpp"

#include <algorithm>

#include "planning/model/safety.hpp"
#include "planning/move/scale_down.hpp"

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;
using state::MoveRecord;
using state::MoveStep;

// While a service is unplaceable it can start no task, so those steps are polled fastest.
constexpr Duration kMarkPoll = 20ms;
constexpr Duration kProbeLength = 500ms;
// How long Swarm gets to act on a write before we conclude that it will not.
constexpr Duration kOrchestratorLag = 3s;
constexpr Duration kRolloutLag = 1s;
constexpr Duration kLongestCleanUp = 30s;

bool Among(const std::vector<state::NodeId>& nodes, const state::NodeId& node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

std::int64_t CountLiveOn(const std::vector<Slot>& slots, const std::vector<state::NodeId>& nodes) {
  return std::ranges::count_if(
      slots, [&](const Slot& slot) { return slot.live && Among(nodes, slot.node); });
}

WriteMove Advance(MoveRecord record, MoveStep step, state::SpecEdits edits = {}) {
  record.step = step;
  record.edits = std::move(edits);
  ++record.writes;
  return {std::move(record)};
}

// The first write that makes Swarm start a task.
WriteMove Launch(MoveRecord record, const Steering& steering) {
  state::SpecEdits edits{.excluded = steering.excluded, .ignore_spread = steering.ignore_spread};
  if (!record.stop_first) {
    record.extra = record.count;
    return Advance(std::move(record), MoveStep::kAdd, std::move(edits));
  }
  edits.excluded.insert(edits.excluded.end(), record.from.begin(), record.from.end());
  edits.updater = {.start_first = false, .parallelism = record.count, .stall = true};
  auto write = Advance(std::move(record), MoveStep::kEvict, std::move(edits));
  write.pause = write.record.from;
  return write;
}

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
    // Someone else's rollout must not run under our placement or our update policy.
    if (overwritten_ && !record_.edits.Empty()) {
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
      case MoveStep::kRetire:
        break;
    }
    return AfterRetire();
  }

 private:
  template <class Test>
  std::int64_t Count(Test test) const {
    return std::ranges::count_if(slots_, test);
  }
  bool AnyTwin() const { return Count(&Slot::twinned) > 0; }
  bool Settling() const { return facts_.unchanged_for < kOrchestratorLag; }
  // After a failover every node reads `unknown` for some seconds, and takes no task meanwhile.
  bool NodesMayReturn() const {
    return std::ranges::any_of(facts_.store.Nodes(), [](const auto& entry) {
      return entry.second->state == state::NodeState::kUnknown && entry.second->MeantActive();
    });
  }
  bool ForDrain() const {
    return std::ranges::any_of(record_.from, [&](auto& id) { return facts_.leaving.contains(id); });
  }
  std::int64_t OnLeavingNodes() const {
    return Count([&](const Slot& slot) { return slot.live && facts_.leaving.contains(slot.node); });
  }
  std::string FirstError() const {
    const auto found = std::ranges::find_if(slots_, [&](const Slot& slot) {
      return !slot.error.empty() && !(slot.Unplaceable() && (Settling() || NodesMayReturn()));
    });
    return found == slots_.end() ? "" : found->error;
  }

  WaitFor Poll() const { return {std::clamp<Duration>(facts_.unchanged_for / 50, 50ms, 2s)}; }

  WriteMove Retire() const {
    auto write = Advance(record_, MoveStep::kRetire);
    write.record.extra = 0;
    return write;
  }

  WriteMove Abandon(std::string why) {
    if (record_.abandoned.empty()) record_.abandoned = std::move(why);
    return Retire();
  }

  std::int64_t Surplus() const { return Count(&Slot::live) - record_.replicas - record_.extra; }

  // Swarm's orchestrator can lose a race with its own scheduler, and does not retry the removal.
  // The slot that it missed would pass for a marked one, and the next scale-down would take two.
  std::optional<WriteMove> ScaleDownAgain() const {
    if (Surplus() <= 0 || Settling() || facts_.late) return std::nullopt;
    if (Count(&Slot::GoesFirst) >= Surplus()) return Advance(record_, record_.step);
    auto write = Advance(record_, MoveStep::kAdd);
    write.record.extra += Surplus();
    return write;
  }

  // Any write would resume a paused rollout, and would cost a running one its rollback target.
  std::optional<WaitFor> AwaitRollout() const {
    if (!record_.owner_wrote) return std::nullopt;
    const auto rollout = facts_.workload.service.rollout;
    if (rollout == state::Rollout::kRunning) return WaitFor{1s, true};
    if (rollout == state::Rollout::kPaused) return WaitFor{10s, true};
    if (facts_.unchanged_for < kRolloutLag) return Poll();
    return std::nullopt;
  }

  // Swarm leaves tasks alone when only the placement changes, unless the stored registry credential
  // has changed since they started. The API does not show that, but a twin under the probe does.
  MoveAction AfterProbe() {
    if (Count([](const Slot& slot) { return slot.twinned && slot.ready; }) > 0) {
      return Abandon("a placement change would restart it, as after a new registry credential");
    }
    if (!facts_.intent || facts_.cancelled) return Abandon("interrupted before it began");
    if (facts_.unchanged_for < kProbeLength) return WaitFor{kMarkPoll};
    if (!facts_.intent->Empty() && !MaySteer(facts_.workload, *facts_.intent)) {
      return Abandon("its tasks changed places meanwhile");
    }
    return Launch(record_, *facts_.intent);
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
  // way. While any task is starting it may be waiting for that one, and a write would make it stop
  // the next.
  bool BlocksRollout() const {
    const auto stuck = [](const state::Task& task) {
      return task.Wanted() && task.node.Empty() && !task.error.empty();
    };
    const auto starting = [&](const state::Task& task) {
      return task.Wanted() && task.state < state::TaskState::kRunning &&
             facts_.store.NodeIsUp(task.node);
    };
    return record_.owner_wrote && facts_.late && record_.extra > 0 && !Settling() &&
           std::ranges::none_of(facts_.workload.tasks, starting) &&
           facts_.workload.service.rollout == state::Rollout::kRunning &&
           std::ranges::any_of(facts_.workload.tasks, stuck);
  }

  MoveAction AfterAdd() {
    if (BlocksRollout()) return Abandon("its rollout found no room");
    if (const auto wait = AwaitRollout()) return *wait;
    if (record_.extra == 0) return Abandon("the service was scaled meanwhile");
    // Until Swarm has acted on the last write, the slots say nothing about the next.
    const bool counted = std::ssize(slots_) == record_.replicas + record_.extra;
    const bool placed =
        Count([](auto& slot) { return slot.node.Empty() && slot.error.empty(); }) == 0;
    if (Settling() && !(counted && placed)) return WaitFor{kMarkPoll};
    if (AnyTwin() && facts_.unchanged_for < kLongestCleanUp) return WaitFor{kMarkPoll};
    if (const auto again = ScaleDownAgain()) return *again;
    if (const auto fold = FoldInDrains()) return *fold;

    auto scale_down = Assess();
    if (record_.abandoned.empty() && !Forced() && !ReplacementsServe(scale_down)) {
      record_.abandoned = WhyGiveUp();
      if (record_.abandoned.empty()) {
        // Steering has done its work once the task is placed.
        if (!record_.edits.Empty()) return Advance(record_, MoveStep::kAdd);
        return Poll();
      }
      scale_down = Assess();
    }
    if (scale_down.marked >= scale_down.needed) return Retire();
    return Mark(scale_down);
  }

  // A drain takes over a move that is open: it now empties every leaving node of the service.
  std::optional<WriteMove> FoldInDrains() const {
    if (!facts_.may_overlap || !record_.abandoned.empty() || Forced()) return std::nullopt;
    std::vector<state::NodeId> from;
    std::ranges::copy_if(facts_.leaving, std::back_inserter(from),
                         [&](const auto& node) { return CountLiveOn(slots_, {node}) > 0; });
    const auto count = OnLeavingNodes();
    if (count == 0 || (from == record_.from && count <= record_.extra)) return std::nullopt;
    auto write = Advance(record_, MoveStep::kAdd);
    write.record.from = std::move(from);
    write.record.count = write.record.on_source = count;
    write.record.extra = std::max(record_.extra, count);
    return write;
  }

  // Whether a drain's old tasks must go although their replacements are not ready: the node is
  // about to be set to drain, or every replacement that is not ready fits nowhere. The old tasks
  // would stop anyway, and retiring them leaves the extra ones as their replacements.
  bool Forced() const {
    if (!ForDrain()) return false;
    const auto unplaceable = Count(&Slot::Unplaceable);
    const auto overdue = [&](const Slot& slot) {
      return slot.live && Among(record_.from, slot.node) && facts_.overdue.contains(slot.node);
    };
    return Count(overdue) > 0 || (record_.step == MoveStep::kMark && record_.forced) ||
           (!Settling() && !NodesMayReturn() && unplaceable > 0 &&
            unplaceable + Count(&Slot::ready) == std::ssize(slots_));
  }

  ScaleDown Assess() const {
    if (!record_.abandoned.empty()) {
      return AssessScaleDown(slots_, record_.extra, [](const Slot& slot) { return !slot.ready; });
    }
    const auto overdue = Count([&](auto& slot) { return facts_.overdue.contains(slot.node); });
    if (overdue > 0 && overdue < CountLiveOn(slots_, record_.from)) {
      // Another of its nodes has time left, so that one's tasks stay for a later move.
      return AssessScaleDown(slots_, record_.extra, [&](const Slot& slot) {
        return facts_.overdue.contains(slot.node) || !slot.ready;
      });
    }
    return AssessScaleDown(slots_, record_.extra,
                           [&](const Slot& slot) { return Among(record_.from, slot.node); });
  }

  // A service that was degraded keeps what it had. A slot that is starting for the first time may
  // be ours, so it is always waited for.
  bool ReplacementsServe(const ScaleDown& scale_down) const {
    const auto starting = Count([&](const Slot& slot) {
      return !slot.ready && slot.error.empty() && !Among(record_.from, slot.node);
    });
    return starting == 0 && scale_down.ready_if_marked >= record_.ready;
  }

  // A drain does not give up: the old tasks serve while Swarm retries, until the node is overdue.
  std::string WhyGiveUp() const {
    if (ForDrain()) return "";
    if (facts_.cancelled) return "cancelled";
    if (auto error = FirstError(); !error.empty()) return error;
    if (CountLiveOn(slots_, record_.from) > record_.on_source)
      return "the new task landed on the source";
    return facts_.late ? "the new task was not ready in time" : "";
  }

  // Swarm picks at random among the slots that it thinks outdated, which may be all of them. After
  // a miss, one slot at a time gives the best odds.
  MoveAction Mark(const ScaleDown& scale_down) {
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

  // A write made before the old task has stopped would hide it while its container still runs.
  MoveAction AfterRetire() const {
    if (const auto wait = AwaitRollout()) return *wait;
    const bool patient = !facts_.late || facts_.unchanged_for < kLongestCleanUp;
    if (const auto again = ScaleDownAgain()) return *again;
    if (patient && (Surplus() > 0 || AnyTwin())) return Poll();
    const bool drain_waits = OnLeavingNodes() > 0;
    const bool stopping = std::ranges::any_of(
        facts_.workload.tasks, [&](const auto& task) { return IsStopping(task, facts_.store); });
    if (patient && stopping && !drain_waits) return Poll();
    // Any write makes Swarm's scheduler give up on a task that fits nowhere yet, so room gets until
    // the deadline to appear.
    const auto waiting = Count([](const Slot& slot) { return slot.live && slot.node.Empty(); });
    if (waiting > 0 && !facts_.late && !drain_waits) return Settling() ? Poll() : WaitFor{1s, true};

    if (!record_.abandoned.empty()) return EndMove{record_.abandoned};
    if (CountLiveOn(slots_, record_.from) >= record_.on_source)
      return EndMove{"the task did not leave"};
    if (!record_.stop_first || Count(&Slot::ready) >= std::min(record_.ready, record_.replicas) ||
        drain_waits || facts_.cancelled) {
      return EndMove{};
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

WriteMove BeginMove(const state::Workload& workload, const state::Store& store,
                    const MoveRequest& request) {
  const auto since = NewestTaskVersion(workload.tasks);
  const auto slots = SlotsOf(workload, store, since);
  const auto on_source = CountLiveOn(slots, request.from);
  const auto replicas = workload.service.replicas;
  const MoveRecord record{.from = request.from,
                          .count = std::min(request.count.value_or(on_source), on_source),
                          .on_source = on_source,
                          .stop_first = request.stop_first,
                          .replicas = replicas,
                          .ready = std::min(replicas, std::ranges::count_if(slots, &Slot::ready)),
                          .since = since,
                          .deadline = request.deadline};
  const bool edits_placement = request.stop_first || !request.steering.Empty();
  const bool all_go = request.stop_first && record.count == std::ssize(slots);
  if (!edits_placement || all_go) return Launch(record, request.steering);
  return Advance(record, MoveStep::kProbe, {.unplaceable = true, .updater = {{.stall = true}}});
}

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
