#include "reconcilers/service/task_watch.hpp"

#include <algorithm>
#include <utility>

#include "planning/health/assess.hpp"
#include "planning/health/slots.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/move/move_action.hpp"

namespace swarmctl::reconcilers {

std::set<state::NodeId> TaskWatch::Observe(const state::Workload& workload,
                                           const state::Store& store, Time now) {
  const auto before = std::exchange(started_, {});
  auto gone = before;
  auto earlier = std::exchange(up_since_, {});
  const auto earlier_networks = network_version_;
  for (const auto& task : workload.tasks) {
    gone.erase(task.id);
    network_version_ = std::max(network_version_, task.network_version);
    if (planning::Serves(task, store))
      up_since_[task.id] = earlier.try_emplace(task.id, now).first->second;
    if (task.state >= state::TaskState::kStarting && !task.Stopped())
      started_[task.id] = {task.node, !task.Wanted()};
  }
  // Swarm deletes a task before it has stopped only after a write or an election. The same manager
  // may win that so quickly that our lease never runs out.
  const auto& service = workload.service;
  const bool written = std::exchange(version_, service.version) != service.version;
  if (earlier_networks != 0 && network_version_ != earlier_networks)
    sweep_over_ = now + planning::kOrchestratorLag;
  const bool elected = now <= sweep_over_ || store.NodesMayReturn();
  if (!written && !elected) return {};
  std::set<state::NodeId> nodes;
  for (const auto& [id, task] : gone) nodes.insert(task.node);
  if (!written) return nodes;
  // Swarm may not have acted on the write yet.
  const auto count = service.move ? service.move->record.Written() : service.replicas;
  const auto added = count - std::ssize(planning::SlotsOf(workload, store, service.version));
  for (const auto& task : planning::TasksHiddenByWrite(workload, store, added)) {
    if (before.contains(task.id) && before.at(task.id).stopping) nodes.insert(task.node);
  }
  return nodes;
}

std::map<state::TaskId, Duration> TaskWatch::UpFor(Time now) const {
  std::map<state::TaskId, Duration> up_for;
  for (const auto& [task, since] : up_since_) up_for[task] = now - since;
  return up_for;
}

}  // namespace swarmctl::reconcilers
