#pragma once

#include <string_view>
#include <vector>

#include "planning/balance/policy.hpp"

namespace swarmctl::planning {

enum class ExitReason {
  kBalanced,
  kBlocked,    // A move would even out the nodes, but none may start. The skips say why.
  kCompleted,  // Every chosen service was force-updated.
  kVarianceBelowThreshold,
  kNoEligibleServices,
  kDryRun,
  kNoSignal,
  kEngineError,
  kCancelled,
  kShutdown,
  kPutOff,  // An operator's rule holds it back, and it runs again when that has ended.
  kLeadershipLost,
};
inline constexpr std::size_t kExitReasons =
    static_cast<std::size_t>(ExitReason::kLeadershipLost) + 1;

std::string_view Name(ExitReason reason);

// The pass did all that it was allowed to do.
inline bool RanItsCourse(ExitReason reason) { return reason <= ExitReason::kDryRun; }

struct PassEnd {
  ExitReason reason = ExitReason::kBalanced;
  std::vector<Skip> skipped;
  std::optional<WallTime> again;  // When the window of a service that would help opens.
};

// Judges a pass whose `last` plan, made under `policy`, has no move. `fresh` is the policy that
// `swarmctl plan` would use now. If that finds moves, the pass is not balanced, and each service
// that it would move is skipped with the reason why the pass held it back.
PassEnd EndPass(const state::Snapshot& cluster, const Plan& last, const PassPolicy& policy,
                const PassPolicy& fresh);

}  // namespace swarmctl::planning
