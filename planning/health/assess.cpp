#include "planning/health/assess.hpp"

#include <algorithm>

namespace swarmctl::planning {

TaskHealth Assess(const state::Task& task, const state::Node* node) {
  using state::TaskState;
  if (task.Stopped()) return TaskHealth::kEnded;
  // A job's task is wanted until it completes.
  const bool told_to_stop = task.desired >= TaskState::kShutdown;
  if (task.node.Empty()) return told_to_stop ? TaskHealth::kEnded : TaskHealth::kUnplaced;
  if (node == nullptr || node->state == state::NodeState::kDown) return TaskHealth::kLost;
  if (told_to_stop) return TaskHealth::kStopping;
  return task.Started() && task.desired >= TaskState::kRunning ? TaskHealth::kServing
                                                               : TaskHealth::kStarting;
}

std::int64_t CountServing(const state::Workload& workload, const state::Store& store) {
  return std::ranges::count_if(workload.tasks, [&](auto& task) { return Serves(task, store); });
}

bool AnyStopping(const state::Workload& workload, const state::Store& store) {
  return std::ranges::any_of(workload.tasks, [&](auto& task) { return IsStopping(task, store); });
}

}  // namespace swarmctl::planning
