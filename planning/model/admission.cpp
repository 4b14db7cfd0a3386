#include "planning/model/admission.hpp"

#include <algorithm>
#include <set>

#include "planning/health/slots.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/safety.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/staying.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::planning {
namespace {

// Owners' updates come in bursts, and each write of ours can make one fail as out of sequence.
constexpr Duration kQuietAfterDeploy = std::chrono::seconds(10);

constexpr Duration kUnknownStart = std::chrono::seconds(10);
// For the retired tasks to stop, and for Swarm to place the next.
constexpr Duration kTimeBetweenSurges = std::chrono::seconds(8);

// Under a memory signal it matters which task goes where. A steered move counts on how an open
// move's tie will fall, and an unsteered task may reach a steered one's node first.
bool MayCollide(const Move& open, const Move& next) {
  return next.steering.Empty() ? !open.steering.Empty() : open.candidates.size() > 1;
}

// What holds a pass back, whatever the state of the service.
std::optional<SkipReason> WhyPassWaits(const Move& move, const AdmissionFacts& facts) {
  if (facts.cancelled) return SkipReason::kCancelled;
  if (facts.draining) return SkipReason::kDrainInProgress;
  if (facts.rules && !facts.rules->in_force.empty()) return facts.rules->in_force.front().rule;
  if (!facts.budget) return std::nullopt;
  if (facts.budget->room <= 0) return SkipReason::kTooManyMoves;
  const auto in_the_way = [&](const Move& open) {
    return open.service == move.service || (facts.budget->by_memory && MayCollide(open, move));
  };
  if (!move.service.Empty() && std::ranges::any_of(facts.budget->open, in_the_way)) {
    return SkipReason::kMoveInProgress;
  }
  return std::nullopt;
}

bool WouldBeCopied(const Move& move, const AdmissionFacts& facts) {
  return facts.may_copy && facts.allow_interruption && move.reason != MoveReason::kDrain &&
         move.reason != MoveReason::kForceUpdate && move.reason != MoveReason::kByHand &&
         CopiedByPasses(facts.workload->service);
}

// What forbids any write of ours to the service, in a pass or in a drain.
std::optional<SkipReason> WhyNotWrite(const state::Service& service, bool copied) {
  if (service.mode == state::Mode::kGlobal) return SkipReason::kGlobal;
  if (service.mode == state::Mode::kJob) return SkipReason::kJob;
  if (!service.unreadable.empty()) return SkipReason::kUnreadableLabel;
  if (service.replicas == 0) return SkipReason::kNoReplicas;
  if (service.Kept()) {
    if (!copied || service.HeldByCopy()) return SkipReason::kKept;
    return service.rollout == state::Rollout::kRunning
               ? std::optional(SkipReason::kRolloutInProgress)
               : std::nullopt;
  }
  // A paused rollout keeps an open move open, so it is the cause to name.
  if (InOwnersRollout(service) && service.rollout == state::Rollout::kPaused) {
    return SkipReason::kRolloutPaused;
  }
  if (service.move) return SkipReason::kMoveInProgress;
  if (service.rollout == state::Rollout::kRunning) return SkipReason::kRolloutInProgress;
  return std::nullopt;
}

// A pass moves tasks by choice, so it takes no risk that the owner has not accepted.
std::optional<SkipReason> WhyNotWorthTheRisk(const Move& move, const AdmissionFacts& facts) {
  const auto& service = facts.workload->service;
  // `move` is about when its node is away. Only this label gives up its data for the sake of
  // balance.
  if (!service.local_data.empty() && service.rebalance_label != true &&
      move.reason != MoveReason::kByHand && !WouldBeCopied(move, facts))
    return SkipReason::kLocalData;
  if (facts.ready != service.replicas) return SkipReason::kDegraded;
  const auto no_overlap = WhyNotOverlap(service);
  if (!no_overlap || !facts.allow_interruption) return no_overlap;
  // A stop-first move works by constraint.
  if (!MayConstrain(service)) return SkipReason::kHostPort;
  return std::nullopt;
}

// What passes within seconds.
std::optional<SkipReason> WhyNotYet(bool for_drain, const AdmissionFacts& facts) {
  const auto& service = facts.workload->service;
  // A time in the future is by another manager's clock, and says nothing.
  if (!facts.since_update || *facts.since_update < Duration()) return std::nullopt;
  if (facts.hides_stopping_task && *facts.since_update < LongestStop(service))
    return SkipReason::kTaskStopping;
  if (!for_drain && service.rollback.unsaved && *facts.since_update < kQuietAfterDeploy)
    return SkipReason::kJustDeployed;
  return std::nullopt;
}

// What holds back only an automatic pass. It is asked last, so that waiting is sure to help.
std::optional<SkipReason> WhyNotAutomatically(const AdmissionFacts& facts) {
  if (!facts.rules) return std::nullopt;
  const auto& service = facts.workload->service;
  const auto& since = facts.rules->deployed_since;
  // Our own moves write the service too, and leave nothing unsaved.
  const auto deployed = service.rollback.unsaved ? service.updated : service.created;
  if (since && deployed > *since && deployed <= facts.rules->now) return SkipReason::kJustDeployed;
  if (service.window && !service.window->OpenAt(facts.rules->now))
    return SkipReason::kOutsideWindow;
  return std::nullopt;
}

// Swarm counts the ended tasks of a slot that was scaled away as a replica, if the service never
// restarts. During an update it may then keep that slot and drop the new task of another.
bool HasSpareEndedSlot(const state::Workload& workload) {
  if (workload.service.restarts) return false;
  std::set<std::int64_t> slots;
  for (const auto& task : workload.tasks) slots.insert(task.slot);
  return std::ssize(slots) > workload.service.replicas;
}

// Its own update may start the new task on the same node while the old one still writes.
bool UpdateMayShareVolume(const state::Service& service) {
  return NeedsSoleWriter(service) && (service.starts_first || MayOutlastSwarmsWait(service));
}

bool StillAsPlanned(const Move& move, const state::Workload& workload) {
  return workload.WantedOn(move.from) &&
         move.stop_first == WhyNotOverlap(workload.service).has_value() &&
         (move.steering.Empty() || MaySteer(workload, move.steering));
}

}  // namespace

AdmissionFacts FactsFrom(const Settings& settings) {
  return {.allow_interruption = settings.allow_interruption, .may_copy = true};
}

std::optional<SkipReason> Admit(const Move& move, const AdmissionFacts& facts) {
  const bool for_drain = move.reason == MoveReason::kDrain;
  if (for_drain) {
    if (facts.out_of_time && !facts.keep) return SkipReason::kOutOfTime;
  } else if (const auto reason = WhyPassWaits(move, facts)) {
    return reason;
  }
  if (facts.workload == nullptr) return std::nullopt;

  const auto& service = facts.workload->service;
  if (facts.keep) {
    // Data counts for more than a rollout does.
    if (!service.unreadable.empty()) return SkipReason::kUnreadableLabel;
    return service.move ? std::optional(SkipReason::kMoveInProgress) : std::nullopt;
  }
  if (facts.failed_moves >= kMostFailedMoves) return SkipReason::kMovesFailed;
  if (!for_drain && service.rebalance_label == false) return SkipReason::kOptedOut;
  const bool copied = WouldBeCopied(move, facts);
  if (!for_drain && !copied && service.Kept() && StaysWithData(ChooseLocalData(service, {})))
    return SkipReason::kLocalData;
  if (const auto reason = WhyNotWrite(service, copied)) return reason;
  if (!for_drain && !service.bad_label.empty()) return SkipReason::kBadLabel;
  if (!for_drain && !copied && MindsItsData(service)) return SkipReason::kLocalData;
  if (for_drain && HasIdleSlotOn(*facts.workload, move.from)) return SkipReason::kRestartDelay;
  if (move.reason == MoveReason::kForceUpdate && HasSpareEndedSlot(*facts.workload))
    return SkipReason::kNeverRestarts;
  if (move.reason == MoveReason::kForceUpdate && UpdateMayShareVolume(service))
    return SkipReason::kOverlapForbidden;
  if (move.reason == MoveReason::kForceUpdate && WriteDropsWaitingTask(*facts.workload))
    return SkipReason::kDegraded;
  // A drain's tasks must leave in any case, and a force-update restarts them by the owner's policy.
  if (for_drain) return WhyNotYet(for_drain, facts);
  if (move.reason == MoveReason::kForceUpdate) {
    const auto reason = WhyNotAutomatically(facts);
    return reason ? reason : WhyNotYet(for_drain, facts);
  }

  if (const auto reason = WhyNotWorthTheRisk(move, facts)) return reason;
  if (!move.from.Empty() && !StillAsPlanned(move, *facts.workload))
    return SkipReason::kPlanOutdated;
  if (const auto reason = WhyNotAutomatically(facts)) return reason;
  return WhyNotYet(for_drain, facts);
}

std::optional<std::int64_t> MayMoveAtOnce(const state::Workload& workload, Duration time_left,
                                          Duration waited) {
  const auto start = std::max(LastStartTime(workload).value_or(kUnknownStart), waited);
  const auto last_surge = start * 5 / 4 + SoakTime(workload.service) + kTimeBetweenSurges;
  return time_left > last_surge ? workload.service.max_moving : std::nullopt;
}

}  // namespace swarmctl::planning
