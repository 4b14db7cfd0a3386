#include "planning/doctor/room_checks.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/drain/drain_plan.hpp"

namespace swarmctl::planning {
namespace {

// Worst first.
enum class Shortfall {
  kEveryTask,
  kSomeTasks,
  kPossible,  // The plan places every task, but Swarm may place them in another order.
};

// One cause of a lack of room, with the workers and services that it hits worst.
struct Shortage {
  Shortfall shortfall = Shortfall::kPossible;
  std::set<std::string> workers;
  std::set<std::string> services;

  void Add(Shortfall how_bad, const std::string& worker, const std::string& service) {
    if (how_bad > shortfall) return;
    if (how_bad < shortfall) *this = {how_bad};
    workers.insert(worker);
    services.insert(service);
  }
};

// Nothing for a reason that is not about room.
std::optional<std::string_view> CureForShortage(SkipReason reason) {
  switch (reason) {
    case SkipReason::kNoCapacity:
      return "add a worker, or lower the reservations";
    case SkipReason::kNoOtherNode:
      return "activate another worker, or add one";
    case SkipReason::kHostPort:
      return "its host-mode port is taken on the other nodes, so add a worker or publish through "
             "the ingress";
    case SkipReason::kReplicaCap:
      return "raise its max_replicas_per_node, or add a worker";
    case SkipReason::kConstrained:
      return "give another active node what its constraints, platforms and plugins ask for";
    default:
      return std::nullopt;
  }
}

// The cause lies in the cluster, so one finding serves for all services.
bool IsClusterWide(SkipReason reason) {
  return reason == SkipReason::kNoCapacity || reason == SkipReason::kNoOtherNode;
}

Shortfall ShortfallOf(const state::Workload& workload, const Plan& plan) {
  const auto unplaced = std::ranges::count_if(plan.moves, [&](const Move& move) {
    return move.service == workload.service.id && move.to.Empty();
  });
  if (unplaced == 0) return Shortfall::kPossible;
  const auto placed = std::ranges::count_if(
      workload.tasks, [](const auto& task) { return task.Wanted() && !task.node.Empty(); });
  return unplaced < placed ? Shortfall::kSomeTasks : Shortfall::kEveryTask;
}

Finding DescribeShortage(SkipReason reason, const Shortage& shortage) {
  const auto& [shortfall, workers, services] = shortage;
  const auto* harm = shortfall == Shortfall::kEveryTask ? "would have nowhere to run"
                     : shortfall == Shortfall::kSomeTasks
                         ? "would have no room for every replica"
                         : "might find the room taken by other tasks";
  return {shortfall == Shortfall::kEveryTask ? Severity::kError : Severity::kWarning,
          services.size() == 1 ? *services.begin() : "", *workers.begin(), Name(reason),
          fmt::format("if {} were drained or lost, {} {}; {}", ListOfNames(workers, "or"),
                      ListOfNames(services), harm, *CureForShortage(reason))};
}

}  // namespace

Findings CheckRoom(const state::Store& store, const std::set<state::ServiceId>& services,
                   const Settings& settings) {
  std::vector<state::NodeId> workers;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->role == state::Role::kWorker && !store.WorkloadsOn(id).empty()) workers.push_back(id);
  }
  std::map<std::string, const state::Workload*> by_name;
  for (const auto& id : services) by_name[store.NameOf(id)] = store.Find(id);

  std::map<std::pair<SkipReason, std::string>, Shortage> shortages;
  std::map<std::string, std::string> degraded;
  const auto note = [&](const state::NodeId& worker, const DrainPlan& drain) {
    for (const auto& skip : drain.plan.skipped) {
      const auto found = by_name.find(skip.service);
      // The plan also has the tasks of nodes that are being drained already.
      if (found == by_name.end() || !found->second->WantedOn(worker)) continue;
      if (skip.reason == SkipReason::kDegraded) degraded[skip.service] = skip.advice;
      if (!CureForShortage(skip.reason)) continue;
      shortages[{skip.reason, IsClusterWide(skip.reason) ? "" : skip.service}].Add(
          ShortfallOf(*found->second, drain.plan), store.HostnameOf(worker), skip.service);
    }
  };
  PlanEachDrain(store.Snap(), workers, {settings.drain_strategy, settings.drain_timeout}, note);

  Findings findings;
  for (const auto& [cause, shortage] : shortages)
    findings.push_back(DescribeShortage(cause.first, shortage));
  for (const auto& [service, advice] : degraded)
    findings.push_back({Severity::kWarning, service, "", Name(SkipReason::kDegraded), advice});
  return findings;
}

}  // namespace swarmctl::planning
