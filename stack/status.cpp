#include "stack/status.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/data/local_data.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {
namespace {

// A task may run, and yet be of no use.
void AddHiddenTrouble(std::string_view stack, const Cluster& cluster,
                      std::vector<ServiceHealth>& services) {
  const auto store = MountsData(stack, cluster) ? StoreOf(cluster) : state::Store();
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

StackStatus JudgeStack(const std::string& stack, const Cluster& cluster, bool show_env) {
  StackStatus status{.name = stack};
  const auto history = ReadHistory(stack, cluster);
  const auto* current = history.Current();
  const auto* recorded = current != nullptr && current->contents ? &*current->contents : nullptr;
  status.services = JudgeServices(stack, cluster, current);
  AddHiddenTrouble(stack, cluster, status.services);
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

}  // namespace swarmctl::stack
