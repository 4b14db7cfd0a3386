#pragma once

#include <cstdint>

#include "state/store.hpp"

namespace swarmctl::planning {

// What a task is doing, as far as anyone who depends on it can tell.
enum class TaskHealth {
  kUnplaced,  // Swarm wants it, and has given it no node.
  kStarting,  // It has a node, and has yet to run or to pass its health check.
  kServing,
  kStopping,  // It was told to stop, but its container may still be running.
  kEnded,
  kLost,  // Its node is down or gone. Swarm goes on calling such a task running for a day.
};

// The one judge of whether a task serves. `node` is null if the task has none, or that is gone.
TaskHealth Assess(const state::Task& task, const state::Node* node);

inline TaskHealth Assess(const state::Task& task, const state::Store& store) {
  return Assess(task, store.Find(task.node));
}

inline bool Serves(const state::Task& task, const state::Store& store) {
  return Assess(task, store) == TaskHealth::kServing;
}

inline bool IsStopping(const state::Task& task, const state::Store& store) {
  return Assess(task, store) == TaskHealth::kStopping;
}

std::int64_t CountServing(const state::Workload& workload, const state::Store& store);
bool AnyStopping(const state::Workload& workload, const state::Store& store);

}  // namespace swarmctl::planning
