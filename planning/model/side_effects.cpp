#include "planning/model/side_effects.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "planning/health/slots.hpp"

namespace swarmctl::planning {
namespace {

using EngineNumber = std::array<int, 3>;

// "28.5.2+dfsg3" is {28, 5, 2}. What is missing is zero.
EngineNumber NumberOf(std::string_view version) {
  EngineNumber number{};
  const auto parts = Split(version, '.');
  for (std::size_t i = 0; i < std::min(parts.size(), number.size()); ++i)
    std::from_chars(parts[i].data(), parts[i].data() + parts[i].size(), number.at(i));
  return number;
}

constexpr EngineNumber kCountsGenericResourcesRight{25, 0, 3};
constexpr EngineNumber kIgnoresFinishedJobs{29, 6, 0};

void CountManager(const state::Node& node, std::set<std::string>& versions, Engines& engines) {
  if (node.role != state::Role::kManager) return;
  if (node.leader) engines.leader = node.engine_version;
  versions.insert(node.engine_version);
  engines.alike = versions.size() == 1;
  engines.changed = std::max(engines.changed, node.updated);
}

// The tasks whose reservations Swarm's constraint enforcer adds up.
template <class Visit>
void ForEachCountedTask(const state::Snapshot& cluster, Visit visit) {
  for (const auto& workload : cluster.workloads) {
    const auto& need = workload->service.reservation;
    if (need.memory_bytes == 0 && need.nano_cpus == 0 && need.generic.empty()) continue;
    for (const auto& task : workload->tasks) {
      if (!task.node.Empty() && task.desired <= state::TaskState::kComplete) visit(task, need);
    }
  }
}

}  // namespace

Engines EnginesOf(const state::Snapshot& cluster) {
  Engines engines;
  std::set<std::string> versions;
  for (const auto& node : cluster.nodes) CountManager(*node, versions, engines);
  return engines;
}

Engines EnginesOf(const state::Store& store) {
  Engines engines;
  std::set<std::string> versions;
  for (const auto& [id, node] : store.Nodes()) CountManager(*node, versions, engines);
  return engines;
}

bool WriteMayReplaceTasks(const state::Service& service, const Engines& engines) {
  const auto since = service.stored_differently_since;
  if (since == 0 || NumberOf(engines.leader).front() < since) return false;
  if (service.rollback.marker.engine == engines.leader) return false;
  return !engines.alike || service.created <= engines.changed;
}

std::set<state::NodeId> NodesUnsafeToUpdate(const state::Snapshot& cluster) {
  const auto leader = EnginesOf(cluster).leader;
  const auto engine = NumberOf(leader);
  if (leader.empty() || engine >= kIgnoresFinishedJobs) return {};

  std::set<state::NodeId> unsafe;
  std::map<state::NodeId, state::Resources> counted;  // On the nodes that have a finished job.
  ForEachCountedTask(cluster, [&](const state::Task& task, const state::Resources& need) {
    if (task.Stopped() && !task.Wanted()) counted[task.node];
    if (!need.generic.empty() && engine < kCountsGenericResourcesRight) unsafe.insert(task.node);
  });
  if (counted.empty()) return unsafe;
  ForEachCountedTask(cluster, [&](const state::Task& task, const state::Resources& need) {
    if (const auto sum = counted.find(task.node); sum != counted.end()) sum->second.Add(need, 1);
  });
  for (const auto& node : cluster.nodes) {
    const auto sum = counted.find(node->id);
    if (sum != counted.end() && !node->capacity.Covers(sum->second)) unsafe.insert(node->id);
  }
  return unsafe;
}

state::Tasks TasksHiddenByWrite(const state::Workload& workload, const state::Store& store,
                                std::int64_t added) {
  std::set<std::int64_t> taken;
  for (const auto& task : workload.tasks) {
    if (task.Wanted()) taken.insert(task.slot);
  }
  for (std::int64_t slot = 1; added > 0; ++slot) added -= taken.insert(slot).second ? 1 : 0;
  state::Tasks hidden;
  std::ranges::copy_if(workload.tasks, std::back_inserter(hidden), [&](const state::Task& task) {
    return IsStopping(task, store) && task.state >= state::TaskState::kStarting &&
           !taken.contains(task.slot);
  });
  return hidden;
}

bool LeaderCanChange(const state::Store& store) {
  const auto manager = [](const auto& entry) {
    return entry.second->role == state::Role::kManager;
  };
  return std::ranges::count_if(store.Nodes(), manager) > 1;
}

bool WriteDropsWaitingTask(const state::Workload& workload) {
  const auto unplaced = std::ranges::count_if(
      workload.tasks, [](const state::Task& task) { return task.Wanted() && task.node.Empty(); });
  // A rollout's status also moves the service's time of update, although it drops no task.
  const bool time_is_of_spec = workload.service.rollout_message.empty();
  return unplaced > (time_is_of_spec ? CountDroppedByScheduler(workload) : 0);
}

}  // namespace swarmctl::planning
