#include "planning/drain/drain_plan.hpp"

#include <fmt/core.h>

#include "planning/drain/drain_planner.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::planning {

bool FitsNowhere(const DrainStep& step) {
  if (!step.why) return false;
  using enum SkipReason;
  const auto reason = step.why->reason;
  if (step.method != DrainMethod::kLeaveToSwarm) return reason == kAnonymousVolume;
  return reason == kConstrained || reason == kNoCapacity || reason == kHostPort ||
         reason == kReplicaCap || reason == kNoOtherNode || reason == kCannotKeep ||
         reason == kRolloutPaused || reason == kUnreadableLabel || reason == kAnonymousVolume;
}

std::optional<std::string> WhyTooSlow(const state::Workload& workload, Duration timeout) {
  const auto& spec = workload.service;
  const auto start = LastStartTime(workload);
  // Traefik does not send to a replacement until the soak has given it time to find it.
  const auto unseen =
      spec.lifecycle.routing == state::Routing::kSwarm ? Duration() : SoakTime(spec);
  const auto last_call = ScheduleFor(ScheduleDrain({}, timeout), workload).LastCall();
  if (Time() + start.value_or(Duration()) + unseen < last_call) return std::nullopt;
  auto needs = start ? "its last start took " +
                           FormatDuration(std::chrono::ceil<std::chrono::seconds>(*start))
                     : "";
  if (unseen > Duration())
    needs += (start ? ", and " : "") + ("Traefik needs " + FormatDuration(unseen)) +
             " to find a new task";
  return fmt::format("{}, which a drain of {} has no time for", needs, FormatDuration(timeout));
}

DrainPlan PlanDrain(const state::Snapshot& cluster, std::set<state::NodeId> leaving,
                    const DrainPolicy& policy) {
  return DrainPlanner(cluster).Plan(leaving, policy);
}

void PlanEachDrain(const state::Snapshot& cluster, const std::vector<state::NodeId>& nodes,
                   const DrainPolicy& policy,
                   const std::function<void(const state::NodeId&, const DrainPlan&)>& visit) {
  DrainPlanner planner(cluster);
  for (const auto& node : nodes)
    visit(node, planner.PlanMoves({node}, policy, planner.Indices(policy.avoid)));
}

}  // namespace swarmctl::planning
