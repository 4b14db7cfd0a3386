#include "state/listing.hpp"

#include <algorithm>

namespace swarmctl::state {

void Listing::Add(Node node) { nodes_.push_back(std::make_shared<const Node>(std::move(node))); }

void Listing::Add(Service service) {
  auto& workload = workloads_[service.id.text];
  workload = std::make_shared<Workload>(Workload{std::move(service), {}});
}

void Listing::Add(Task task) {
  const auto found = workloads_.find(task.service.text);
  if (found == workloads_.end()) return;
  auto& [service, tasks] = *found->second;
  // Most services have one task for each replica, so growth stops there first. It goes in steps,
  // because an owner can ask for far more replicas than exist.
  const auto replicas = static_cast<std::size_t>(service.replicas);
  if (tasks.size() == tasks.capacity() && tasks.size() < replicas)
    tasks.reserve(std::min(replicas, std::max<std::size_t>(2 * tasks.size(), 32)));
  tasks.push_back(std::move(task));
}

bool Listing::HasClusterVolumes() const {
  return std::ranges::any_of(
      workloads_, [](const auto& entry) { return !entry.second->service.cluster_volumes.empty(); });
}

void Listing::MoveInto(Store& store) && {
  for (auto& node : nodes_) store.Put(std::move(node));
  for (auto& [id, workload] : workloads_) store.Put(std::move(workload));
}

}  // namespace swarmctl::state
