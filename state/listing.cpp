#include "state/listing.hpp"

#include <algorithm>

namespace swarmctl::state {

Workload& Listing::Entry::Changed() {
  if (!changed) {
    const auto first = known->tasks.begin();
    changed = std::make_shared<Workload>(
        Workload{known->service, {first, first + static_cast<std::ptrdiff_t>(same_tasks)}});
  }
  return *changed;
}

void Listing::Add(Node node) { nodes_.push_back(std::make_shared<const Node>(std::move(node))); }

void Listing::Add(Service service) {
  const auto known = std::ranges::lower_bound(
      known_, service.id, {}, [](const auto& one) -> auto& { return one->service.id; });
  const bool csi =
      std::ranges::count(service.mounts, DataMount::Kind::kCluster, &DataMount::kind) > 0;
  has_cluster_volumes_ = has_cluster_volumes_ || csi;
  workloads_.erase(service.id.text);
  // What its volumes are can change while the service does not.
  if (known != known_.end() && (*known)->service.id == service.id &&
      (*known)->service.version == service.version && !csi) {
    workloads_.emplace((*known)->service.id.text, Entry{.known = *known});
  } else {
    const auto workload = std::make_shared<Workload>(Workload{std::move(service), {}});
    workloads_.emplace(workload->service.id.text, Entry{.changed = workload});
  }
}

void Listing::Add(Task task) {
  const auto found = workloads_.find(task.service.text);
  if (found == workloads_.end()) return;
  auto& entry = found->second;
  if (!entry.changed && entry.same_tasks < entry.known->tasks.size() &&
      entry.known->tasks[entry.same_tasks] == task) {
    ++entry.same_tasks;
    return;
  }
  auto& [service, tasks] = entry.Changed();
  // Most services have one task for each replica, so growth stops there first. It goes in steps,
  // because an owner can ask for far more replicas than exist.
  const auto replicas = static_cast<std::size_t>(service.replicas);
  if (tasks.size() == tasks.capacity() && tasks.size() < replicas)
    tasks.reserve(std::min(replicas, std::max<std::size_t>(2 * tasks.size(), 32)));
  tasks.push_back(std::move(task));
}

std::set<std::string> Listing::ImageNames() const {
  std::set<std::string> names;
  for (const auto& [id, entry] : workloads_)
    names.insert((entry.known ? *entry.known : *entry.changed).service.image.name);
  return names;
}

void Listing::MoveInto(Store& store) && {
  for (auto& node : nodes_) store.Put(std::move(node));
  for (auto& [id, entry] : workloads_) {
    if (entry.known && entry.same_tasks < entry.known->tasks.size()) entry.Changed();
    store.Put(entry.changed ? entry.changed : entry.known);
  }
  *this = Listing();
}

}  // namespace swarmctl::state
