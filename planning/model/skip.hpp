#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "state/service.hpp"

namespace swarmctl::reconcilers {

enum class SkipReason {
  kGlobal,
  kJob,
  kNoReplicas,
  kOptedOut,
  kRolloutInProgress,
  kRolloutPaused,
  kMoveInProgress,
  kUnreadableLabel,
  kDegraded,
  kLocalData,
  kUsesSlot,
  kNeverRestarts,
  kOverlapForbidden,
  kSingleReplica,
  kConstrained,
  kNoCapacity,
  kHostPort,
  kReplicaCap,
  kWouldGather,
  kCannotSteer,
  kMovesFailed,
  kNotOnHotNode,
};
inline constexpr std::size_t kSkipReasons = static_cast<std::size_t>(SkipReason::kNotOnHotNode) + 1;

// As in logs, metrics and JSON: "single_replica".
std::string_view Name(SkipReason reason);

struct Skip {
  std::string service;
  SkipReason reason;
  std::string advice;  // The cause, and what the owner can change.

  bool operator==(const Skip&) const = default;
};

Skip MakeSkip(const state::Service& service, SkipReason reason);

}  // namespace swarmctl::reconcilers
