#include "stack/convergence.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/kept.hpp"
#include "state/move_record.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {
namespace {

// New tasks must run this long, or for the service's own shorter monitor period. Swarm watches over
// an update itself, but not over a creation or a scale.
constexpr Duration kLongestHold = std::chrono::seconds(5);

std::string TaskError(const state::Task& task) {
  return task.error.empty() ? std::string(Name(task.state)) : Printable(task.error);
}

struct SlotTask {
  state::Task task;
  WallTime created;
  bool current = false;
};

using Slots = std::map<std::pair<std::int64_t, std::string>, std::vector<SlotTask>>;

Slots GroupBySlot(const Live& service, const StackTasks& stack_tasks) {
  const auto iteration = JsonView(service.raw)["JobStatus"]["JobIteration"]["Index"].Integer();
  Slots slots;
  for (const auto& raw : stack_tasks.Of(service)) {
    const JsonView view(raw);
    auto task = state::DecodeTask(view);
    if (!task || task->desired == state::TaskState::kRemove ||
        view["JobIteration"]["Index"].Integer() != iteration) {
      continue;
    }
    // On a node that is down, a task reads as running for a day.
    if (stack_tasks.down_nodes.contains(task->node.text) && !task->Stopped()) continue;
    const bool current = IsOfSpec(view, service);
    auto& slot = slots[{task->slot, task->slot == 0 ? task->node.text : ""}];
    slot.push_back(
        {std::move(*task), ParseTimestamp(view["CreatedAt"].Text()).value_or(WallTime()), current});
  }
  return slots;
}

// False if the slot is only history.
bool CountSlot(const std::vector<SlotTask>& slot, JsonView spec, TaskCount& count) {
  const bool job = ModeOf(spec).ends_with("Job");
  const auto restart = spec["TaskTemplate"]["RestartPolicy"]["Condition"].Text();
  const bool may_end = job || restart == "none" || restart == "on-failure";
  // After a start-first update has rolled back, the task that serves is older than the failed one.
  const auto [task, created, current] = std::ranges::max(
      slot, {}, [](const SlotTask& one) { return std::pair(one.task.Wanted(), one.created); });
  // Swarm shuts a stopped task down and makes its successor in one write.
  const bool last_word = task.desired > state::TaskState::kComplete;
  if (current && task.state == state::TaskState::kComplete && (may_end || last_word)) {
    ++count.completed;
    count.good_tasks.insert(task.id.text);
  } else if (last_word) {
    if (!current || !task.Failed()) return false;
    count.gave_up = TaskError(task);
  } else if (current && !job && task.state == state::TaskState::kRunning &&
             std::ranges::count_if(slot, [](auto& other) { return other.task.Wanted(); }) == 1) {
    ++count.running;
    count.good_tasks.insert(task.id.text);
  } else {
    ++count.unsettled;
    if (current) {
      ++count.starting;
      count.waiting_for = TaskError(task);
    }
  }
  return true;
}

std::string Describe(const TaskCount& count) {
  if (count.completed > 0 && count.running == 0) {
    return fmt::format("{}/{} completed", count.completed, count.wanted);
  }
  return fmt::format("{}/{} running{}", count.running + count.completed, count.wanted,
                     count.waiting_for.empty() ? "" : " (" + count.waiting_for + ")");
}

// Whether to give up on a stalled service. One that is being rolled back has failed already, so it
// is not worth waiting for room or for a node.
bool IsHopeless(const Stall& stall, std::string_view rollout) {
  if (rollout == "rollback_started") return stall.cause != Stall::kNothingLeft;
  return stall.cause == Stall::kOwnTasks ||
         (stall.cause == Stall::kLeftBehind && rollout == "updating");
}

// Waiting cures nothing, unless the controller is at work: it replaces such a task of its own.
Verdict DoubtStart(const Live& service, const state::TaskId& task, bool moving) {
  const auto doubt = fmt::format(
      "the leader changed while task {} was starting, so it may be unhealthy and missing from DNS",
      Printable(task.text));
  if (moving) return {Verdict::kWaiting, doubt};
  return {Verdict::kFailed, fmt::format("{}; run `docker service update --force {}`", doubt,
                                        Printable(service.Name()))};
}

}  // namespace

TaskCount CountTasks(const Live& service, const StackTasks& stack_tasks) {
  const auto mode = ModeOf(service.Spec());
  TaskCount count;
  for (const auto& [key, slot] : GroupBySlot(service, stack_tasks)) {
    if (CountSlot(slot, service.Spec(), count)) ++count.wanted;
  }
  const auto settings = service.Spec()["Mode"][mode];
  if (mode == "ReplicatedJob") count.wanted = settings["TotalCompletions"].Integer();
  if (mode != "Replicated") return count;
  count.wanted = settings["Replicas"].Integer();
  if (const auto move = state::ReadMove(JsonView(service.raw));
      move && *move && (*move)->record.step != state::MoveStep::kKeep) {
    // The extra tasks of a move are the controller's to wait for.
    count.wanted = (*move)->record.replicas;
    if (count.running + count.unsettled > count.wanted) {
      count.running = std::min(count.running + (*move)->record.count, count.wanted);
      count.unsettled = 0;
    }
  } else if (count.running > count.wanted) {
    count.unsettled += count.running - count.wanted;
  }
  return count;
}

RolloutWatch::RolloutWatch(const Live* before, const StackTasks& stack_tasks, bool written)
    : written_(written), doubtful_(written) {
  if (before == nullptr) return;
  NoteFailures(*before, stack_tasks);
  failover_watch_.TrustRunning(*before, stack_tasks);
  doubtful_ = written || !known_failures_.empty();
  error_.clear();
  // A write clears the status, so whatever it says afterwards is about our rollout.
  const auto status = JsonView(before->raw)["UpdateStatus"];
  if (!written && status && status["State"].Text() != "updating") {
    old_rollout_ = status["StartedAt"].String();
  }
}

void RolloutWatch::NoteFailures(const Live& service, const StackTasks& stack_tasks) {
  for (const auto& raw : stack_tasks.Of(service)) {
    const auto task = state::DecodeTask(JsonView(raw));
    if (task && task->Failed() && known_failures_.insert(task->id.text).second && error_.empty()) {
      error_ = TaskError(*task);
    }
  }
}

std::string RolloutWatch::WithError(std::string text) const {
  return error_.empty() ? std::move(text) : fmt::format("{}; a task failed: {}", text, error_);
}

bool RolloutWatch::Steady(const Live& service, const TaskCount& count, Time now) {
  if (!steady_since_ || count.good_tasks != steady_tasks_) steady_since_ = now;
  steady_tasks_ = count.good_tasks;
  const Duration monitor(service.Spec()["UpdateConfig"]["Monitor"].Integer());
  // A global service with no tasks may just not have got them yet.
  const bool shorter = monitor > Duration() && monitor < kLongestHold && !steady_tasks_.empty();
  return now - *steady_since_ >= (shorter ? monitor : kLongestHold);
}

Verdict RolloutWatch::Observe(const Live& service, const StackTasks& stack_tasks, Time now) {
  NoteFailures(service, stack_tasks);
  const auto suspect = failover_watch_.Observe(service, stack_tasks);
  const auto count = CountTasks(service, stack_tasks);
  const auto status = JsonView(service.raw)["UpdateStatus"];
  // The controller marks a slot by a rollout of its own.
  const bool moving = !service.Label(state::kMoveLabel).empty();
  const bool ours = old_rollout_ != status["StartedAt"].String() && !moving;
  auto rollout = ours ? status["State"].Text() : "";
  const auto stall = moving ? std::nullopt : stall_watch_.Observe(service, stack_tasks, now);
  // Swarm has nothing left to do, yet has not closed the rollout.
  if (stall && stall->cause == Stall::kNothingLeft) {
    if (rollout == "updating") rollout = "";
    if (rollout == "rollback_started") rollout = "rollback_completed";
  }
  const auto fields = TaskFields(service.Spec()["TaskTemplate"]);
  if (!task_fields_) task_fields_ = fields;
  const bool all_completed = count.Enough() && count.completed > 0 && count.running == 0;

  if (stall && IsHopeless(*stall, rollout)) {
    const bool back = status["State"].Text().starts_with("rollback");
    return {Verdict::kFailed, WithError(fmt::format("its {} is stuck: {}",
                                                    back ? "rollback" : "update", stall->text))};
  }
  if (rollout == "rollback_started") return {Verdict::kWaiting, WithError("rolling back")};
  if (rollout == "rollback_completed") return {Verdict::kFailed, WithError("rolled back")};
  if (rollout == "rollback_paused") return {Verdict::kFailed, WithError("its rollback is paused")};
  if (fields != *task_fields_) {
    return {Verdict::kFailed, WithError("someone else has changed its spec")};
  }
  const auto kept = FindKept(service, stack_tasks);
  if (kept && count.running < count.wanted) {
    return {written_ ? Verdict::kFailed : Verdict::kKept,
            fmt::format("{}, and {}; {}", kept->Where(),
                        count.running == 0
                            ? "not running"
                            : fmt::format("only {}/{} running", count.running, count.wanted),
                        kept->HowToRelease())};
  }
  if (suspect) return DoubtStart(service, *suspect, moving && !kept);
  if (all_completed) return {Verdict::kConverged, Describe(count)};
  // Swarm pauses an update when a new task ends, even cleanly. That matters only if it has left a
  // slot behind.
  const bool harmless = count.completed > 0 && error_.empty() &&
                        count.completed + count.running + count.starting >= count.wanted;
  if (rollout == "paused" && !harmless) {
    return {Verdict::kFailed, WithError(Printable(status["Message"].Text()))};
  }
  if (!count.Enough() && !count.gave_up.empty() && rollout != "updating") {
    return {Verdict::kFailed, "a task failed and will not be restarted: " + count.gave_up};
  }
  if (!count.Enough() || rollout == "updating") {
    steady_since_.reset();
    const bool node_down = stall && stall->cause == Stall::kNodeDown;
    return {Verdict::kWaiting, WithError(Describe(count)) + (node_down ? "; " + stall->text : "")};
  }
  if (rollout == "completed" || !(doubtful_ || !error_.empty()) || Steady(service, count, now)) {
    return {Verdict::kConverged, Describe(count)};
  }
  return {Verdict::kWaiting, WithError(Describe(count))};
}

}  // namespace swarmctl::stack
