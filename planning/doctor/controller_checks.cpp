#include "planning/doctor/controller_checks.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/health/assess.hpp"
#include "planning/model/skip.hpp"

namespace swarmctl::planning {
namespace {

// Swarm knows nothing of such a process, so its own last word is all there is to go by.
bool PlainProcessLeads(const DoctorFacts& facts) {
  return facts.report && !facts.report->from_task && facts.report->trouble.empty() &&
         facts.report->unreadable.empty();
}

Findings CheckWithoutService(const state::Store& store, const DoctorFacts& facts) {
  if (!PlainProcessLeads(facts)) {
    return {{Severity::kWarning, "", "", kNoController,
             "no controller is installed or running, so a drain stops its tasks before their "
             "replacements start; run swarmctl install"}};
  }
  const auto managers = std::ranges::count_if(
      store.Nodes(), [](const auto& entry) { return entry.second->role == state::Role::kManager; });
  if (managers == 1) return {};
  return {{Severity::kInfo, "", "", kUnseenController,
           "the controller is not a Swarm service, so Swarm cannot show whether the other managers "
           "run one; check that each does, or run swarmctl install"}};
}

std::string WhyNoTaskOn(const state::Node& manager, const state::Service& controller) {
  if (manager.state == state::NodeState::kDown)
    return "the manager is down; bring it back, or demote and remove it";
  if (!manager.MeantActive()) {
    return fmt::format(
        "its availability is {}, so Swarm starts no controller there; make it active, and keep "
        "other services off it with the constraint node.role==worker",
        Name(manager.availability));
  }
  return fmt::format("docker service ps --no-trunc {} says why; cure that, or run swarmctl install",
                     controller.name);
}

Findings CheckManagers(const state::Store& store, const state::Workload& controller,
                       const DoctorFacts& facts) {
  std::set<state::NodeId> served;
  for (const auto& task : controller.tasks) {
    if (Serves(task, store)) served.insert(task.node);
  }
  Findings findings;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->role != state::Role::kManager) continue;
    if (node->leader && PlainProcessLeads(facts)) continue;
    if (!served.contains(id)) {
      findings.push_back({node->leader ? Severity::kError : Severity::kWarning, "", node->hostname,
                          kNoController,
                          "no healthy controller runs there, so nothing is drained or rebalanced "
                          "while it leads: " +
                              WhyNoTaskOn(*node, controller.service)});
    } else if (node->leader && facts.report && !facts.report->trouble.empty()) {
      findings.push_back(
          {Severity::kError, "", node->hostname, kUnhealthyController,
           fmt::format(
               "{}, so a drain may get no answer; if that lasts, see docker service logs {}",
               facts.report->trouble, controller.service.name)});
    }
  }
  return OnePerCause(std::move(findings));
}

}  // namespace

Findings CheckController(const state::Store& store, const DoctorFacts& facts) {
  const auto* controller = store.Find(facts.controller);
  auto findings = controller == nullptr ? CheckWithoutService(store, facts)
                                        : CheckManagers(store, *controller, facts);
  if (facts.report && !facts.report->unreadable.empty()) {
    findings.push_back(
        {Severity::kWarning, "", "", Name(SkipReason::kUnreadableLabel),
         fmt::format("the controller's status cannot be read ({}), so its health and "
                     "settings are unknown; use the controller's version of swarmctl",
                     facts.report->unreadable)});
  }
  if (facts.settings.drain_strategy == DrainStrategy::kSwarm) {
    findings.push_back({Severity::kWarning, "", "", kStopFirstDrains,
                        "with DRAIN_STRATEGY=swarm every task stops before its replacement starts; "
                        "give the controller DRAIN_STRATEGY=start-first"});
  }
  return findings;
}

}  // namespace swarmctl::planning
