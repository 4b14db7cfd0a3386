#include "planning/health/slots.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <set>

#include "planning/health/assess.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::planning {
namespace {

constexpr Duration kLongestCrashLoopDelay = std::chrono::seconds(10);

struct SlotHistory {
  std::vector<const state::Task*> live;
  const state::Task* ended = nullptr;  // The last to end by itself.
  bool removed = false;
};

std::string EndOf(const state::Task& task) {
  return task.error.empty() ? "its task ended as " + std::string(Name(task.state)) : task.error;
}

// A record of the first release has no time, but its replacements are the newest tasks.
WallTime ProvenUntil(const state::Workload& workload) {
  if (!workload.service.move) return WallTime::max();
  const auto& record = workload.service.move->record;
  if (record.proven_until) return *record.proven_until;
  std::vector<WallTime> times;
  for (const auto& task : workload.tasks) {
    if (task.Wanted()) times.push_back(task.created);
  }
  std::ranges::sort(times, std::greater());
  const bool waiting = record.step == state::MoveStep::kAdd && record.marks == 0;
  return waiting && record.extra < std::ssize(times) ? times[record.extra] : WallTime::max();
}

Slot DescribeSlot(const SlotHistory& history, const state::Workload& workload,
                  const state::Store& store, WallTime proven_until) {
  Slot slot{.live = !history.live.empty(), .twinned = history.live.size() > 1};
  const state::Task* main = nullptr;
  for (const auto* task : history.live) {
    if (slot.node.Empty() || Serves(*task, store)) {
      slot.node = task->node;
      main = task;
    }
    slot.ready = slot.ready || Serves(*task, store);
    if (slot.error.empty()) slot.error = task->error;
  }
  slot.awaits_restart = main != nullptr && !slot.twinned && AwaitsRestart(*main, workload.service);
  if (main != nullptr && main->created > proven_until) {
    slot.replacement = main->id;
    if (history.ended != nullptr) slot.crash = EndOf(*history.ended);
    slot.started_in_failover = !slot.node.Empty() && !slot.awaits_restart &&
                               main->network_version > workload.service.move->record.since;
    slot.ready = slot.ready && !slot.started_in_failover;
  }
  if (!slot.live) slot.node = history.ended->node;
  if (slot.ready) {
    slot.error.clear();
  } else if (slot.error.empty() && history.ended != nullptr && !slot.node.Empty()) {
    slot.error = EndOf(*history.ended);
  }
  return slot;
}

}  // namespace

std::vector<Slot> SlotsOf(const state::Workload& workload, const state::Store& store,
                          state::Version since) {
  std::map<std::int64_t, SlotHistory> histories;
  for (const auto& task : workload.tasks) {
    auto& history = histories[task.slot];
    if (task.Wanted()) history.live.push_back(&task);
    history.removed = history.removed || task.desired == state::TaskState::kRemove;
    const bool ended = task.Failed() || task.state == state::TaskState::kComplete;
    if (ended && task.version > since &&
        (history.ended == nullptr || task.version > history.ended->version)) {
      history.ended = &task;
    }
  }
  const auto proven_until = ProvenUntil(workload);
  std::vector<Slot> slots;
  for (const auto& [number, history] : histories) {
    if (!history.live.empty())
      slots.push_back(DescribeSlot(history, workload, store, proven_until));
  }
  // A slot that was scaled away leaves the same history as one that is spent. Only the count of
  // replicas tells them apart.
  const auto& service = workload.service;
  const auto count = service.move ? service.move->record.Written() : service.replicas;
  for (const auto& [number, history] : histories) {
    const bool spent = history.live.empty() && history.ended != nullptr && !history.removed;
    if (spent && std::ssize(slots) < count)
      slots.push_back(DescribeSlot(history, workload, store, proven_until));
  }
  return slots;
}

std::vector<std::string> UnprovenRestarts(const state::Workload& workload,
                                          const std::vector<state::NodeId>& sources,
                                          state::Version since,
                                          const std::map<state::TaskId, Duration>& up_for) {
  const auto soak = SoakTime(workload.service);
  std::vector<std::string> reasons;
  for (const auto& task : workload.tasks) {
    const auto up = up_for.find(task.id);
    if (up == up_for.end() || up->second >= soak) continue;
    const auto failure = std::ranges::find_if(workload.tasks, [&](const state::Task& earlier) {
      return earlier.slot == task.slot && earlier.version > since && earlier.Failed() &&
             std::ranges::count(sources, earlier.node) == 0;
    });
    if (failure == workload.tasks.end()) continue;
    reasons.push_back(fmt::format("its replacement failed ({}), and has not stayed up for {} since",
                                  failure->error, FormatDuration(soak)));
  }
  return reasons;
}

state::Version NewestTaskVersion(const state::Tasks& tasks) {
  state::Version newest = 0;
  for (const auto& task : tasks) newest = std::max(newest, task.version);
  return newest;
}

bool AwaitsRestart(const state::Task& task, const state::Service& service) {
  return task.desired == state::TaskState::kReady && !task.Stopped() &&
         service.lifecycle.restart_delay > kLongestCrashLoopDelay;
}

bool HasIdleSlotOn(const state::Workload& workload, const state::NodeId& node) {
  std::set<std::int64_t> ended_here;
  for (const auto& task : workload.tasks) {
    if (task.node != node) continue;
    if (AwaitsRestart(task, workload.service)) return true;
    if (task.Failed() || task.state == state::TaskState::kComplete) ended_here.insert(task.slot);
  }
  if (ended_here.empty()) return false;
  std::set<std::int64_t> live;
  for (const auto& task : workload.tasks) {
    if (task.Wanted()) live.insert(task.slot);
  }
  return std::ssize(live) < workload.service.replicas && !std::ranges::includes(live, ended_here);
}

std::int64_t CountDroppedByScheduler(const state::Workload& workload) {
  return std::ranges::count_if(workload.tasks, [&](const state::Task& task) {
    return task.Wanted() && task.node.Empty() && task.created < workload.service.updated;
  });
}

WallTime NewestTaskTime(const state::Tasks& tasks) {
  WallTime newest;
  for (const auto& task : tasks) newest = std::max(newest, task.created);
  return newest;
}

}  // namespace swarmctl::planning
