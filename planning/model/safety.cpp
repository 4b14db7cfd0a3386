#include "planning/model/safety.hpp"

#include <algorithm>

namespace swarmctl::reconcilers {

std::optional<SkipReason> WhyNotWrite(const state::Service& service) {
  if (service.mode == state::Mode::kGlobal) return SkipReason::kGlobal;
  if (service.mode == state::Mode::kJob) return SkipReason::kJob;
  if (!service.unreadable.empty()) return SkipReason::kUnreadableLabel;
  if (service.replicas == 0) return SkipReason::kNoReplicas;
  if (service.move) return SkipReason::kMoveInProgress;
  if (service.rollout == state::Rollout::kRunning) return SkipReason::kRolloutInProgress;
  if (service.rollout == state::Rollout::kPaused) return SkipReason::kRolloutPaused;
  return std::nullopt;
}

std::optional<SkipReason> WhyNotOverlap(const state::Service& service) {
  if (service.uses_slot) return SkipReason::kUsesSlot;
  // Swarm counts such a service's retired slot again at the next write, and scales down once more.
  if (!service.restarts && service.replicas > 1) return SkipReason::kNeverRestarts;
  if (service.overlap_label == true) return std::nullopt;
  if (service.overlap_label == false || !service.local_data.empty()) {
    return SkipReason::kOverlapForbidden;
  }
  if (service.replicas < 2 && !service.starts_first) return SkipReason::kSingleReplica;
  return std::nullopt;
}

std::optional<SkipReason> WhyNotForceUpdate(const state::Service& service) {
  if (service.rebalance_label == false) return SkipReason::kOptedOut;
  return WhyNotWrite(service);
}

std::optional<SkipReason> WhyNotMove(const state::Service& service, std::int64_t ready,
                                     bool allow_interruption) {
  if (const auto reason = WhyNotForceUpdate(service)) return reason;
  if (!service.local_data.empty() && service.rebalance_label != true) return SkipReason::kLocalData;
  if (ready != service.replicas) return SkipReason::kDegraded;
  const auto reason = WhyNotOverlap(service);
  if (!reason || !allow_interruption) return reason;
  // A stop-first move works by constraint.
  if (!MayConstrain(service)) return SkipReason::kHostPort;
  return std::nullopt;
}

bool MaySteer(const state::Workload& workload, const Steering& steering) {
  return MayConstrain(workload.service) && std::ranges::none_of(steering.excluded, [&](auto& node) {
           return workload.WantedOn(node);
         });
}

}  // namespace swarmctl::reconcilers
