#include "stack/rollout/failover.hpp"

#include "stack/live/fields.hpp"

namespace swarmctl::stack {
namespace {

// An image may bring a health check that the spec does not show. A job is judged by its end.
bool MayAwaitHealth(JsonView spec) {
  const auto test = spec["TaskTemplate"]["ContainerSpec"]["Healthcheck"]["Test"].Strings();
  return !IsJob(spec) && (test.empty() || test.front() != "NONE");
}

}  // namespace

void FailoverWatch::TrustRunning(const Live& service, const StackTasks& stack_tasks) {
  for (const auto& raw : stack_tasks.Of(service)) {
    const auto task = state::DecodeTask(JsonView(raw));
    if (task && task->state == state::TaskState::kRunning) trusted_.insert(task->id);
  }
}

std::optional<state::TaskId> FailoverWatch::Observe(const Live& service,
                                                    const StackTasks& stack_tasks) {
  if (!MayAwaitHealth(service.Spec())) return std::nullopt;
  std::optional<state::TaskId> suspect;
  for (const auto& raw : stack_tasks.Of(service)) {
    const auto task = state::DecodeTask(JsonView(raw));
    if (!task || trusted_.contains(task->id)) continue;
    if (task->state < state::TaskState::kAssigned) unplaced_at_[task->id] = task->network_version;
    if (task->state != state::TaskState::kRunning || !task->Wanted()) continue;
    const auto unplaced = unplaced_at_.find(task->id);
    if (!task->outlived_leader ||
        (unplaced != unplaced_at_.end() && unplaced->second == task->network_version)) {
      trusted_.insert(task->id);
    } else if (!stack_tasks.down_nodes.contains(task->node.text) &&
               IsOfSpec(JsonView(raw), service)) {
      suspect = task->id;
    }
  }
  return suspect;
}

}  // namespace swarmctl::stack
