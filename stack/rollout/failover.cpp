#include "stack/rollout/failover.hpp"

#include <algorithm>

#include "stack/live/fields.hpp"

namespace swarmctl::stack {
namespace {

// As long as an apply waits by default.
constexpr Duration kLongestStart = std::chrono::minutes(10);

// An image may bring a health check that the spec does not show. A job is judged by its end.
bool MayAwaitHealth(JsonView spec) {
  const auto test = spec["TaskTemplate"]["ContainerSpec"]["Healthcheck"]["Test"].Strings();
  return !IsJob(spec) && (test.empty() || test.front() != "NONE");
}

}  // namespace

void FailoverWatch::TrustRunning(const Live& service, const StackTasks& stack_tasks) {
  for (const auto& task : stack_tasks.Of(service)) {
    if (task.Started()) trusted_.insert(task.id);
  }
}

std::optional<state::TaskId> FailoverWatch::Observe(const Live& service,
                                                    const StackTasks& stack_tasks) {
  if (!MayAwaitHealth(service.Spec())) return std::nullopt;
  std::optional<state::TaskId> suspect;
  for (const auto& task : stack_tasks.Of(service)) {
    if (trusted_.contains(task.id)) continue;
    if (task.state < state::TaskState::kAssigned) unplaced_at_[task.id] = task.network_version;
    if (!stack_tasks.Serves(task)) continue;
    const auto unplaced = unplaced_at_.find(task.id);
    if (!task.outlived_leader ||
        (unplaced != unplaced_at_.end() && unplaced->second == task.network_version)) {
      trusted_.insert(task.id);
    } else if (IsOfSpec(task, service)) {
      suspect = task.id;
    }
  }
  return suspect;
}

bool MetFailoverEarly(const StackTask& task, const Live& service) {
  const auto rewritten_early = [&](JsonView attachment) {
    const auto updated = ParseTimestamp(attachment["Network"]["UpdatedAt"].Text());
    return updated && *updated < task.created + kLongestStart;
  };
  return task.outlived_leader && MayAwaitHealth(service.Spec()) &&
         std::ranges::all_of(task.Raw()["NetworksAttachments"].Items(), rewritten_early);
}

}  // namespace swarmctl::stack
