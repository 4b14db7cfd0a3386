#include "test/support/swarm/cluster.hpp"

#include <fmt/core.h>

namespace swarmctl::test {
namespace {

template <class Map, class Key>
auto* ValueAt(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

SimTask* SimService::Task(std::int64_t serial) { return ValueAt(tasks, serial); }

const SimNode* ClusterState::Node(std::string_view name) const {
  const auto* match = ValueAt(nodes, name);
  if (match != nullptr) return match;
  for (const auto& [id, node] : nodes) {
    if (node.machine.hostname == name && (match == nullptr || !node.Down())) match = &node;
  }
  return match;
}

const SimService* ClusterState::Service(std::string_view name) const {
  if (const auto* service = ValueAt(services, name)) return service;
  for (const auto& [id, service] : services) {
    if (service.name == name) return &service;
  }
  return nullptr;
}

SimNode* Cluster::EditNode(std::string_view id) { return ValueAt(nodes, id); }
SimService* Cluster::EditService(std::string_view id) { return ValueAt(services, id); }

void Cluster::Commit(SimNode& node, std::string_view action) {
  node.version = NextIndex();
  node.updated = loop.WallNow();
  on_change({Change::Kind::kNode, action, node.id});
}

void Cluster::Commit(SimService& service, std::string_view action) {
  service.version = NextIndex();
  service.updated_at = FormatTimestamp(loop.WallNow());
  if (action == "create") service.created_at = service.updated_at;
  on_change({Change::Kind::kService, action, service.id});
}

void Cluster::Commit(const SimService& service, SimTask& task, std::string_view action) {
  task.version = NextIndex();
  on_change({Change::Kind::kTask, action, service.id, task.serial});
}

SimTask& Cluster::CreateTask(SimService& service, std::int64_t slot, std::string node,
                             TaskState desired) {
  const auto serial = NextIndex();
  auto& task = service.tasks[serial] = {.serial = serial,
                                        .slot = slot,
                                        .node = std::move(node),
                                        .revision = service.current,
                                        .desired = desired,
                                        .changed = loop.Now(),
                                        .created_at = FormatTimestamp(loop.WallNow())};
  task.reported_at = task.created_at;
  if (!task.revision->networks.empty()) task.networks = networks_;
  Commit(service, task, "create");
  return task;
}

void Cluster::Assign(SimService& service, SimTask& task, std::string node) {
  task.node = std::move(node);
  Report(service, task, TaskState::kAssigned);
}

void Cluster::Desire(SimService& service, SimTask& task, TaskState desired, StopCause cause) {
  if (desired <= task.desired) return;
  const bool served = task.Serving();
  task.desired = desired;
  Commit(service, task);
  if (served && on_stop) on_stop(service, task, cause);
}

void Cluster::Report(SimService& service, SimTask& task, TaskState state, std::string error,
                     StopCause cause) {
  if (task.Stopped() || state < task.state || (state == task.state && error == task.error)) return;
  const bool served = task.Serving();
  task.has_no_container = task.state < TaskState::kReady && state > TaskState::kRunning;
  task.state = state;
  task.error = std::move(error);
  task.changed = loop.Now();
  task.reported_at = FormatTimestamp(loop.WallNow());
  Commit(service, task);
  if (served && on_stop) on_stop(service, task, cause);
}

std::string Cluster::NetworksText(std::int64_t version) const {
  return fmt::format(
      R"({{"Network":{{"Version":{{"Index":{}}},"CreatedAt":"{}","UpdatedAt":"{}"}}}})", version,
      FormatTimestamp(began_), FormatTimestamp(loop.WallNow()));
}

void Cluster::RewriteNetworks() {
  networks_ = NetworksText(NextIndex());
  for (auto& [id, service] : services) {
    for (auto& [serial, task] : service.tasks) {
      if (task.networks.empty() || task.Stopped()) continue;
      task.networks = networks_;
      task.started_in_failover = task.started_in_failover || task.state == TaskState::kStarting;
      task.reported_at = FormatTimestamp(loop.WallNow());
      Commit(service, task);
    }
  }
}

void Cluster::DeleteTask(SimService& service, std::int64_t serial) {
  Commit(service, service.tasks.at(serial), "remove");
  service.tasks.erase(serial);
}

}  // namespace swarmctl::test
