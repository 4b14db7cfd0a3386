#pragma once

#include <cstddef>
#include <deque>
#include <string_view>

#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

enum class ExitReason {
  kBalanced,
  kCompleted,  // Every chosen service was force-updated.
  kVarianceBelowThreshold,
  kNoEligibleServices,
  kDryRun,
  kNoSignal,
  kEngineError,
  kCancelled,
  kShutdown,
  kLeadershipLost,
};
inline constexpr std::size_t kExitReasons =
    static_cast<std::size_t>(ExitReason::kLeadershipLost) + 1;

std::string_view Name(ExitReason reason);

// The pass did what there was to do.
inline bool RanItsCourse(ExitReason reason) { return reason <= ExitReason::kDryRun; }

// What operators can still see of earlier passes, across changes of leadership.
struct PassHistory {
  static constexpr std::size_t kLength = 10;

  PassNumber last_number = 0;
  std::deque<Status::Pass> passes;  // The newest first.
  std::vector<Status::Skip> skipped;
};

}  // namespace swarmctl::reconcilers
