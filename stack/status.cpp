#include "stack/status.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/kept.hpp"
#include "stack/task_count.hpp"

namespace swarmctl::stack {
namespace {

// Empty if all is well.
std::string FindTrouble(const Live& service, const TaskCount& count,
                        const StackTasks& stack_tasks) {
  if (count.Enough()) {
    // A task that fails over and over runs for a moment each time.
    const auto monitor = MonitorOf(service.Spec()["UpdateConfig"]);
    for (const auto& [task, failure] : count.restarted) {
      if (stack_tasks.read_at - count.running_since.at(task) < monitor) {
        return "just restarted after a failure: " + failure.error;
      }
    }
    const bool nowhere = ModeOf(service.Spec()) == "Global" && count.wanted == 0;
    return nowhere ? "it runs on no node" : "";
  }
  if (const auto kept = FindKept(service, stack_tasks)) return kept->Where();
  if (count.gave_up) return "a task failed and will not be restarted: " + count.gave_up->error;
  if (count.retrying) return "a task failed: " + count.retrying->error;
  if (count.job && count.waiting_for == "running") return "";
  const auto rollout = JsonView(service.raw)["UpdateStatus"]["State"].Text();
  if (rollout.ends_with("paused")) return "its rollout is paused";
  return rollout == "updating" || rollout == "rollback_started" ? "its rollout has not finished"
                                                                : "not all of its tasks run";
}

ServiceStatus JudgeService(const Live& service, const StackTasks& stack_tasks, bool must_complete) {
  const auto count = CountTasks(service, stack_tasks, must_complete);
  const auto trouble = FindTrouble(service, count, stack_tasks);
  return {.name = service.Name(),
          .image = service.Spec()["TaskTemplate"]["ContainerSpec"]["Image"].String(),
          .healthy = trouble.empty(),
          .ready = count.running + count.completed,
          .wanted = count.wanted,
          .detail = Describe(count) + (trouble.empty() ? "" : "; " + trouble)};
}

}  // namespace

bool StackStatus::Healthy() const { return std::ranges::all_of(services, &ServiceStatus::healthy); }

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
  for (const auto& [name, service] : cluster.services) {
    if (service.Owner() != stack) continue;
    const bool must_complete = recorded != nullptr && recorded->services.contains(name) &&
                               recorded->services.at(name).must_complete;
    status.services.push_back(JudgeService(service, cluster.stack_tasks, must_complete));
  }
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
