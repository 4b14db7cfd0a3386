#include "stack/plan/fit.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/data/local_data.hpp"
#include "stack/rollout/task_count.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::stack {
namespace {

using planning::SkipReason;

// With the edits that it is written with, as if they were its owner's.
json::object SpecAsWritten(const Step& step) {
  if (!step.precautions || !step.precautions->record || step.precautions->record->scaled_down > 0)
    return step.spec;
  auto spec = step.spec;
  state::ApplyEdits(step.precautions->record->edits, spec);
  return spec;
}

std::vector<planning::Rollout::Task> PlacedTasks(const Step& step, const Live& live,
                                                 const StackTasks& stack_tasks) {
  const bool replaces_all = std::ranges::any_of(step.fields, RestartsTasks);
  const auto wanted = TaskFields(JsonView(step.spec)["TaskTemplate"]);
  std::vector<planning::Rollout::Task> placed;
  for (const auto& task : stack_tasks.Of(live)) {
    const auto view = task.Raw();
    const auto health = stack_tasks.Assess(task);
    const bool serves = health == TaskHealth::kServing;
    if (!serves && (health != TaskHealth::kStarting || task.state < state::TaskState::kAssigned)) {
      continue;
    }
    // Only a task that runs shows its ports.
    const auto ports = serves ? view["Status"]["PortStatus"] : live.Spec()["EndpointSpec"];
    json::object spec{{"TaskTemplate", view["Spec"].Copy()}, {"EndpointSpec", ports.Copy()}};
    // After a rollout that hung, the tasks that it left may be just what is wanted again.
    const bool outdated = IsOfSpec(task, live) ? replaces_all : TaskFields(view["Spec"]) != wanted;
    placed.push_back({task.node, ServiceOfSpec(step.name, std::move(spec)), outdated});
  }
  return placed;
}

std::string_view CauseOf(SkipReason obstacle) {
  switch (obstacle) {
    case SkipReason::kNoCapacity:
      return "no node has room for its reservations";
    case SkipReason::kHostPort:
      return "its host port is taken on every node that it may use";
    case SkipReason::kReplicaCap:
      return "every node that it may use is at max_replicas_per_node";
    default:
      return "no active node meets its constraints, platform and plugins";
  }
}

}  // namespace

std::vector<planning::Rollout> RolloutsOf(const Plan& plan, const Cluster& cluster) {
  std::vector<planning::Rollout> rollouts;
  for (const auto& step : plan.steps) {
    if (step.kind != Kind::kService || step.action == Action::kRemove) continue;
    const auto* live = cluster.Find(Kind::kService, step.name);
    const auto mode = ModeOf(JsonView(step.spec));
    if (step.action == Action::kKeep &&
        (!live->Label(state::kMoveLabel).empty() || mode.ends_with("Job") ||
         CountTasks(*live, cluster.stack_tasks, step.must_complete).Enough())) {
      continue;
    }
    const auto spec = SpecAsWritten(step);
    auto& rollout =
        rollouts.emplace_back(ServiceOfSpec(step.name, spec), mode.starts_with("Global"));
    if (const auto policy = JsonView(spec)["UpdateConfig"]) {
      rollout.parallelism = policy["Parallelism"].Integer();
    }
    const bool fresh = step.action == Action::kCreate || step.action == Action::kRecreate;
    if (!fresh && !mode.ends_with("Job"))
      rollout.tasks = PlacedTasks(step, *live, cluster.stack_tasks);
  }
  return rollouts;
}

std::vector<planning::Hang> FindHangs(const std::vector<planning::Rollout>& rollouts,
                                      const Plan& plan, const Cluster& cluster,
                                      std::vector<state::Node> nodes, state::Tasks tasks) {
  std::set<std::string_view> replaced;
  for (const auto& rollout : rollouts) replaced.insert(rollout.service.name);
  for (const auto& step : plan.steps) {
    if (step.action == Action::kRemove) replaced.insert(step.name);
  }
  std::vector<state::Service> others;
  for (const auto& [name, live] : cluster.services) {
    auto service = state::DecodeService(JsonView(live.raw));
    if (service && !replaced.contains(name)) others.push_back(std::move(*service));
  }
  const state::Store store(std::move(nodes), std::move(others), std::move(tasks));
  return planning::FindHangs(store.Snap(), rollouts);
}

Result<std::vector<planning::Hang>> CheckFit(const Plan& plan, const Cluster& cluster,
                                             BlockingEngine& engine) {
  const auto rollouts = RolloutsOf(plan, cluster);
  if (rollouts.empty()) return std::vector<planning::Hang>();
  auto nodes = engine.ListDecoded("/nodes", state::DecodeNode);
  if (!nodes) return nodes.error();
  // The list of all tasks is long, and matters only to a service that needs room.
  auto tasks = std::ranges::any_of(rollouts, planning::CompetesForRoom)
                   ? engine.ListDecoded("/tasks", state::DecodeTask)
                   : state::Tasks();
  if (!tasks) return tasks.error();
  return FindHangs(rollouts, plan, cluster, std::move(*nodes), std::move(*tasks));
}

std::string Describe(const planning::Hang& hang) {
  const auto name = Printable(hang.service);
  if (hang.tasks == 0) return fmt::format("{} would run nowhere: {}", name, CauseOf(hang.obstacle));
  return fmt::format(
      "{} {} with {} task{} to go: {}{}", name,
      hang.certain ? "would hang" : "may hang, depending on where Swarm puts tasks,", hang.tasks,
      hang.tasks == 1 ? "" : "s", CauseOf(hang.obstacle),
      hang.blocked_by_old_task
          ? ", since under start-first the old task keeps its place; use stop-first, or add a node"
          : "");
}

}  // namespace swarmctl::stack
