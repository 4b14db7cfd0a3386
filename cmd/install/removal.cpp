#include "cmd/install/removal.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cmd/install/installed.hpp"
#include "planning/model/side_effects.hpp"
#include "stack/history.hpp"
#include "stack/kept.hpp"
#include "stack/planning.hpp"

namespace swarmctl::cmd::install {
namespace {

constexpr auto kConfigLabels = std::to_array<std::string_view>(
    {state::kRollbackLabel, state::kStatusLabel, state::kEventsLabel, state::kRequestLabel,
     state::kRoundLabel, state::kPacingLabel, state::kUsageLabel});

// One that belongs to a stack is never the controller's.
bool IsControllersConfig(const stack::Live& config) {
  return config.Owner().empty() && config.Name().starts_with("swarmctl-") &&
         std::ranges::any_of(kConfigLabels, [&](std::string_view label) {
           return static_cast<bool>(config.Spec()["Labels"][label]);
         });
}

bool HasOurLabel(JsonView spec) {
  return spec["Labels"][state::kRollbackLabel] || spec["Labels"][state::kMoveLabel];
}

// Why writing the service's own spec again is not harmless, or nothing.
std::string_view RiskOfWrite(const state::Workload& workload, const state::Store& store) {
  const auto& service = workload.service;
  if (service.rollout == state::Rollout::kRunning || service.rollout == state::Rollout::kPaused) {
    return "it is in the middle of an update";
  }
  if (planning::WriteMayReplaceTasks(service, planning::EnginesOf(store))) {
    return "a write through a newer Docker could restart its tasks";
  }
  if (planning::WriteHidesStoppingTask(workload, store, 0) ||
      std::ranges::any_of(workload.tasks,
                          [](const auto& task) { return task.Wanted() && task.node.Empty(); })) {
    return "it has a task that is stopping, or waiting for a node";
  }
  return {};
}

void FindServiceObstacles(const stack::Live& live, const stack::Cluster& cluster,
                          const state::Service& service, Obstacles& obstacles) {
  const auto name = Quote(service.name);
  if (!service.unreadable.empty()) {
    obstacles.lasting.push_back(fmt::format("on the service {}, {}", name, service.unreadable));
  } else if (const auto kept = FindKept(live, cluster.stack_tasks)) {
    obstacles.lasting.push_back(
        fmt::format("the service {} is {}; {}", name, kept->Where(), kept->HowToRelease()));
  } else if (service.move) {
    obstacles.passing.push_back(fmt::format("the service {} is being moved", name));
  } else if (service.rollback.duty == state::RollbackState::Duty::kRestore) {
    obstacles.passing.push_back(fmt::format("the service {} is being rolled back", name));
  }
  for (const auto& [network_name, network] : cluster.networks) {
    if (network.Owner() != kStack || !IsAttached(live, network.Id())) continue;
    obstacles.lasting.push_back(
        fmt::format("the service {} is on the network {}; detach it with `docker service update "
                    "--network-rm`",
                    name, network_name));
  }
}

void PlanServiceLabels(const stack::Live& live, const state::Workload& workload,
                       const state::Store& store, RemovalPlan& plan) {
  if (!HasOurLabel(live.Spec()) && !HasOurLabel(JsonView(live.raw)["PreviousSpec"])) return;
  const auto owners = state::OwnerSpec(JsonView(live.raw));
  // Once the owner has deployed again, the previous spec is a real release that has to stay.
  if (!owners || (!HasOurLabel(live.Spec()) && workload.service.rollback.unsaved)) return;
  if (workload.service.rollback.marker.saved != 0) plan.rollbacks.push_back(live.Name());
  if (const auto risk = RiskOfWrite(workload, store); !risk.empty()) {
    plan.left.push_back(
        fmt::format("the service {} keeps a label of ours until its next update: {}",
                    Quote(live.Name()), risk));
    return;
  }
  auto& step = plan.marked.emplace_back(Keep(live));
  step.action = stack::Action::kUpdate;
  step.spec = *owners;
  step.reason = "drops our label, and restarts nothing";
}

void PlanNodeLabels(const state::Store& store, RemovalPlan& plan) {
  const auto unsafe = planning::NodesUnsafeToUpdate(store.Snap());
  for (const auto& [id, node] : store.Nodes()) {
    if (node->records == state::NodeRecords()) continue;
    if (unsafe.contains(id) && node->availability == state::Availability::kActive) {
      plan.left.push_back(fmt::format(
          "the node {} keeps a label of ours: this Docker would reject its tasks at any update",
          Quote(node->hostname)));
      continue;
    }
    plan.nodes.push_back(
        {id, node->hostname,
         node->records.drained_from && node->availability == state::Availability::kDrain});
  }
}

}  // namespace

Obstacles FindObstacles(const stack::Cluster& cluster, const state::Store& store) {
  Obstacles obstacles;
  for (const auto& [name, live] : cluster.services) {
    const auto* workload = store.Find(state::ServiceId{live.Id()});
    if (workload == nullptr || live.Owner() == kStack) continue;
    FindServiceObstacles(live, cluster, workload->service, obstacles);
  }
  for (const auto& [id, node] : store.Nodes()) {
    const auto name = Quote(node->hostname);
    if (!node->unreadable.empty()) {
      obstacles.lasting.push_back(fmt::format("on the node {}, {}", name, node->unreadable));
    } else if (node->records.round) {
      obstacles.lasting.push_back(fmt::format(
          "the node {} is out for a round; finish that, or run `swarmctl roll --cancel`", name));
    } else if (node->BeingDrained()) {
      obstacles.passing.push_back(fmt::format("the node {} is being drained", name));
    } else if (node->records.held && node->availability == state::Availability::kPause) {
      obstacles.passing.push_back(fmt::format("the node {} is paused for a move", name));
    }
  }
  return obstacles;
}

RemovalPlan PlanUninstall(const stack::Cluster& cluster, const state::Store& store) {
  RemovalPlan plan;
  for (const auto& [name, config] : cluster.configs) {
    if (!IsControllersConfig(config)) continue;
    plan.objects.emplace_back(Keep(config)).action = stack::Action::kRemove;
  }
  for (auto& step : PlanForgetting(kStack, cluster)) plan.objects.push_back(std::move(step));
  for (auto& step : PlanRemoval(kStack, cluster)) {
    (step.kind == stack::Kind::kService ? plan.services : plan.objects).push_back(std::move(step));
  }
  for (const auto& [name, live] : cluster.services) {
    const auto* workload = store.Find(state::ServiceId{live.Id()});
    if (workload == nullptr || live.Owner() == kStack || workload->service.move) continue;
    PlanServiceLabels(live, *workload, store, plan);
  }
  PlanNodeLabels(store, plan);
  return plan;
}

Result<json::object> CleanNodeSpec(JsonView node) {
  const auto decoded = state::DecodeNode(node);
  if (!decoded) return decoded.error();
  auto availability = decoded->availability;
  if (availability == state::Availability::kDrain) {
    availability = decoded->records.drained_from.value_or(availability);
  }
  json::object spec = node["Spec"].Object();
  state::EncodeNodeSpec(availability, {}, spec);
  return spec;
}

}  // namespace swarmctl::cmd::install
