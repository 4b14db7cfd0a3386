#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"
#include "state/ids.hpp"

namespace swarmctl::reconcilers {

// Something that the controller did or found. It holds no secret and no environment value.
struct Event {
  enum class Kind {
    kPassStarted,
    kPassEnded,
    kPassInterrupted,
    kServiceSkipped,
    kMovePlanned,  // In a dry run.
    kMoveStarted,
    kMoveResumed,
    kMoveCompleted,
    kMoveAbandoned,
    kMoveRefused,
    kForceUpdatePlanned,
    kForceUpdateStarted,
    kForceUpdateConverged,
    kForceUpdateFailed,
    kForceUpdateRefused,
    kLocalDataLeft,
    kDrainStarted,
    kDrainResumed,
    kDrainEnded,
    kDrainCancelled,
    kInterruption,
    kUndrained,
  };

  Kind kind;
  std::string service;  // By name. This and the node are empty where they do not apply.
  state::NodeId node;
  std::string hostname;
  // How a pass or a drain ended, or why a service was skipped. It becomes a metric's label, so it
  // must come from a fixed set.
  std::string_view result;
  std::optional<Duration> took;
  json::object details;
};

}  // namespace swarmctl::reconcilers
