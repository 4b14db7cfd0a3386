#include "planning/drain/vanishing_tasks.hpp"

#include <utility>

#include "planning/model/timing.hpp"

namespace swarmctl::planning {

std::map<std::string, Duration> VanishingTasks::Observe(const state::Tasks& on_node,
                                                        const state::Store& store,
                                                        bool set_to_drain) {
  auto gone = std::exchange(started_, {});
  for (const auto& task : on_node) {
    const auto before = gone.extract(task.id);
    const auto* workload = store.Find(task.service);
    if (workload == nullptr || task.state < state::TaskState::kStarting || task.Stopped()) continue;
    const auto& service = workload->service;
    started_[task.id] = {service.id,
                         service.name,
                         StopTimeOrDefault(service),
                         before ? before.mapped().first_version : service.version,
                         service.move != nullptr,
                         task.desired == state::TaskState::kRemove};
  }
  std::map<std::string, Duration> hidden;
  for (const auto& [id, task] : gone) {
    const auto* workload = store.Find(task.service);
    const bool written = workload != nullptr && workload->service.version != task.first_version;
    if (workload == nullptr ? task.moving
                            : set_to_drain && !task.retired && (written || task.moving))
      hidden[task.name] = task.stop_time;
  }
  return hidden;
}

}  // namespace swarmctl::planning
