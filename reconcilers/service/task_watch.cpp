#include "reconcilers/service/task_watch.hpp"

#include <utility>

#include "planning/model/slots.hpp"

namespace swarmctl::reconcilers {

std::set<state::NodeId> TaskWatch::Observe(const state::Workload& workload,
                                           const state::Store& store, Time now) {
  auto gone = std::exchange(stopping_, {});
  auto earlier = std::exchange(up_since_, {});
  for (const auto& task : workload.tasks) {
    gone.erase(task.id);
    if (store.IsReady(task)) up_since_[task.id] = earlier.try_emplace(task.id, now).first->second;
    if (planning::IsStopping(task, store) && task.state >= state::TaskState::kStarting)
      stopping_[task.id] = task.node;
  }
  // Without a write, Swarm deletes a task only once it has stopped.
  if (std::exchange(version_, workload.service.version) == workload.service.version) return {};
  std::set<state::NodeId> nodes;
  for (const auto& [task, node] : gone) nodes.insert(node);
  return nodes;
}

std::map<state::TaskId, Duration> TaskWatch::UpFor(Time now) const {
  std::map<state::TaskId, Duration> up_for;
  for (const auto& [task, since] : up_since_) up_for[task] = now - since;
  return up_for;
}

}  // namespace swarmctl::reconcilers
