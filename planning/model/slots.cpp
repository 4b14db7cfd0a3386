#include "planning/model/slots.hpp"

#include <algorithm>
#include <map>

namespace swarmctl::planning {
namespace {

struct SlotHistory {
  std::vector<const state::Task*> live;
  const state::Task* ended = nullptr;  // The last to end by itself.
  bool removed = false;
};

std::string EndOf(const state::Task& task) {
  return task.error.empty() ? "its task ended as " + std::string(Name(task.state)) : task.error;
}

Slot DescribeSlot(const SlotHistory& history, const state::Store& store) {
  Slot slot{.live = !history.live.empty(), .twinned = history.live.size() > 1};
  for (const auto* task : history.live) {
    if (slot.node.Empty() || store.IsReady(*task)) slot.node = task->node;
    slot.ready = slot.ready || store.IsReady(*task);
    if (slot.error.empty()) slot.error = task->error;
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
  std::vector<Slot> slots;
  for (const auto& [number, history] : histories) {
    if (!history.live.empty()) slots.push_back(DescribeSlot(history, store));
  }
  // A slot that was scaled away leaves the same history as one that is spent. Only the count of
  // replicas tells them apart.
  const auto& service = workload.service;
  const auto count = service.replicas + (service.move ? service.move->record.extra : 0);
  for (const auto& [number, history] : histories) {
    const bool spent = history.live.empty() && history.ended != nullptr && !history.removed;
    if (spent && std::ssize(slots) < count) slots.push_back(DescribeSlot(history, store));
  }
  return slots;
}

state::Version NewestTaskVersion(const state::Tasks& tasks) {
  state::Version newest = 0;
  for (const auto& task : tasks) newest = std::max(newest, task.version);
  return newest;
}

bool IsStopping(const state::Task& task, const state::Store& store) {
  return task.desired >= state::TaskState::kShutdown && !task.Stopped() &&
         store.NodeIsUp(task.node);
}

}  // namespace swarmctl::planning
