#include "stack/status.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/data/local_data.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {
namespace {

// A task may run, and yet be of no use.
void AddHiddenTrouble(const Cluster& cluster, const state::Store& store,
                      std::vector<ServiceHealth>& services) {
  for (auto& health : services) {
    const auto& live = cluster.services.at(health.name);
    const auto* workload = store.Find(state::ServiceId{live.Id()});
    auto trouble = workload == nullptr ? "" : FindDataTrouble(*workload, store);
    if (const auto task = FindSpoiledTask(live, cluster); task && trouble.empty()) {
      trouble =
          fmt::format("the leader changed while task {} was starting; apply again to replace it",
                      Printable(*task));
    }
    if (trouble.empty()) continue;
    health.healthy = false;
    health.detail = Describe(CountTasks(live, cluster.stack_tasks)) + "; " + trouble;
  }
}

StackStatus JudgeStack(const std::string& stack, const Cluster& cluster, const state::Store& store,
                       bool show_env) {
  StackStatus status{.name = stack};
  const auto history = ReadHistory(stack, cluster);
  const auto* current = history.Current();
  const auto* recorded = current != nullptr && current->contents ? &*current->contents : nullptr;
  status.services = JudgeServices(stack, cluster, current);
  AddHiddenTrouble(cluster, store, status.services);
  if (current == nullptr) {
    status.note =
        history.revisions.empty()
            ? "no revision yet, so drift is unknown; the next apply that changes it records one"
            : "no revision stands, as its first apply was undone";
    return status;
  }
  status.revision = *current;
  if (recorded == nullptr) {
    status.note = "drift is unknown: " + current->contents.error().message;
    return status;
  }
  status.drift = FindDrift(LiveContents(stack, cluster), *recorded,
                           {.keep_replicas = current->keep_replicas, .show_env = show_env});
  if (status.services.empty() && !status.drift.empty()) {
    status.note = fmt::format("if it was removed on purpose, `swarmctl stack rm {}` forgets it",
                              Printable(stack));
  }
  return status;
}

}  // namespace

bool StackStatus::Healthy() const { return std::ranges::all_of(services, &ServiceHealth::healthy); }

bool StackStatus::Sound() const {
  return Healthy() && drift.empty() && (!revision || revision->contents);
}

std::set<std::string> StackNames(const Cluster& cluster) {
  std::set<std::string> names;
  for (const auto& [name, service] : cluster.services) names.emplace(service.Owner());
  for (const auto& [name, config] : cluster.configs) names.insert(StackOfRevision(config));
  names.erase("");
  return names;
}

std::vector<StackStatus> JudgeStacks(const std::set<std::string>& names, Cluster cluster,
                                     bool show_env) {
  const auto store = StoreOf(cluster);
  // Each stack is judged with only its own services in sight, so that no stack searches them all.
  std::map<std::string, LiveByName, std::less<>> by_stack;
  for (auto& [name, service] : std::exchange(cluster.services, {})) {
    auto& siblings = by_stack[std::string(service.Owner())];
    siblings[name] = std::move(service);
  }
  std::vector<StackStatus> all;
  for (const auto& name : names) {
    cluster.services = std::move(by_stack[name]);
    all.push_back(JudgeStack(name, cluster, store, show_env));
  }
  return all;
}

}  // namespace swarmctl::stack
