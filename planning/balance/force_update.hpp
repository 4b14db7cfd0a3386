#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "planning/balance/policy.hpp"

namespace swarmctl::planning {

struct ForceUpdateChoice {
  std::vector<state::ServiceId> services;  // The most replicas first; ties by name.
  std::vector<Skip> skipped;
};

// In phase 3, only services that have a task on one of the hottest nodes.
ForceUpdateChoice ChooseForceUpdates(const state::Snapshot& cluster, const PassPolicy& policy);

// Where the chosen services' tasks would land if they were replaced one by one.
Plan PlanForceUpdates(const state::Snapshot& cluster, const ForceUpdateChoice& choice);

enum class Convergence { kUnderWay, kConverged, kFailed };

// Judges the update that raised the service's counter to `force_update`.
Convergence JudgeForceUpdate(const state::Workload& workload, const state::Store& store,
                             std::int64_t force_update);

}  // namespace swarmctl::planning
