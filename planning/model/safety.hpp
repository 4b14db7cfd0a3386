#pragma once

#include <optional>

#include "planning/model/plan.hpp"

// Every rule on whether, and how, a service may be moved. Each function gives the reason against.
namespace swarmctl::reconcilers {

inline bool InRollout(const state::Service& service) {
  return service.rollout == state::Rollout::kRunning || service.rollout == state::Rollout::kPaused;
}

// Our own marks and evictions read as rollouts too.
inline bool InOwnersRollout(const state::Service& service) {
  return InRollout(service) && (!service.move || service.move->OwnerWrote());
}

// Holds for any write of ours, in a pass or in a drain.
std::optional<SkipReason> WhyNotWrite(const state::Service& service);

// May a replacement run beside the task that it replaces?
std::optional<SkipReason> WhyNotOverlap(const state::Service& service);

std::optional<SkipReason> WhyNotForceUpdate(const state::Service& service);

// For a `minimal` pass. `ready` counts the service's ready tasks.
std::optional<SkipReason> WhyNotMove(const state::Service& service, std::int64_t ready,
                                     bool allow_interruption);

// A task made under a temporary constraint keeps it, and then misses a later change of ports.
inline bool MayConstrain(const state::Service& service) { return service.host_ports.empty(); }

// Excluding a node that holds one of the service's tasks would restart that task.
bool MaySteer(const state::Workload& workload, const Steering& steering);

}  // namespace swarmctl::reconcilers
