#include "planning/balance/pass_end.hpp"

#include <algorithm>
#include <array>

#include "planning/balance/planner.hpp"

namespace swarmctl::planning {
namespace {

std::optional<SkipReason> WhyHeldBack(const Move& move, const PassPolicy& policy) {
  if (policy.failed_moves.contains(move.service) &&
      policy.failed_moves.at(move.service) >= kMostFailedMoves) {
    return SkipReason::kMovesFailed;
  }
  for (const auto& node : move.candidates) {
    if (const auto reason = WhyAvoided(policy, move.service, node)) return reason;
  }
  if (policy.memory && policy.memory->sources && !policy.memory->sources->contains(move.from)) {
    return SkipReason::kNotOnHotNode;
  }
  if (policy.arrived.contains({move.service, move.from})) return SkipReason::kMovedRecently;
  return std::nullopt;
}

const state::Service& ServiceIn(const state::Snapshot& cluster, const state::ServiceId& id) {
  const auto id_of = [](const auto& workload) -> auto& { return workload->service.id; };
  return (*std::ranges::lower_bound(cluster.workloads, id, {}, id_of))->service;
}

}  // namespace

std::string_view Name(ExitReason reason) {
  constexpr std::array<std::string_view, kExitReasons> kNames{"balanced",
                                                              "blocked",
                                                              "completed",
                                                              "variance_below_threshold",
                                                              "no_eligible_services",
                                                              "dry_run",
                                                              "no_signal",
                                                              "engine_error",
                                                              "cancelled",
                                                              "shutdown",
                                                              "put_off",
                                                              "leadership_lost"};
  return kNames.at(static_cast<std::size_t>(reason));
}

PassEnd EndPass(const state::Snapshot& cluster, const Plan& last, const PassPolicy& policy,
                const PassPolicy& fresh) {
  if (policy.memory && policy.memory->use.empty()) return {ExitReason::kNoSignal, last.skipped};
  if (policy.Satisfied()) return {ExitReason::kVarianceBelowThreshold, last.skipped};

  const auto held_back = PlanRebalance(cluster, fresh).moves;
  std::map<state::ServiceId, SkipReason> reasons;
  // A move with no reason of its own counts on an earlier one, and so shares that one's reason.
  auto reason = policy.memory || fresh.memory ? SkipReason::kSignalLag : SkipReason::kMovedRecently;
  for (const auto& move : held_back) {
    reason = WhyHeldBack(move, policy).value_or(reason);
    reasons.emplace(move.service, reason);
  }

  const bool blocked = last.blocked || !held_back.empty();
  PassEnd end{blocked ? ExitReason::kBlocked : ExitReason::kBalanced, last.skipped};
  for (const auto& [id, why] : reasons) {
    const auto& service = ServiceIn(cluster, id);
    const auto skip = std::ranges::find(end.skipped, service.name, &Skip::service);
    if (skip != end.skipped.end() && skip->reason == SkipReason::kOutsideWindow && service.window) {
      const auto opens =
          service.window->ClosedUntil(policy.admission.rules->now).value_or(WallTime());
      end.again = std::min(end.again.value_or(opens), opens);
      end.reason = ExitReason::kPutOff;
      continue;
    }
    if (skip != end.skipped.end() && skip->reason == SkipReason::kJustDeployed) continue;
    if (skip != end.skipped.end()) end.skipped.erase(skip);
    end.skipped.push_back(MakeSkip(service, why));
  }
  std::ranges::sort(end.skipped, {}, &Skip::service);
  return end;
}

}  // namespace swarmctl::planning
