#pragma once

#include <optional>
#include <vector>

#include "planning/model/plan.hpp"
#include "planning/model/rules.hpp"

namespace swarmctl::planning {

// A pass or a drain gives a service up after this many of its moves have come to nothing.
inline constexpr int kMostFailedMoves = 3;

// The moves that a pass has under way.
struct MoveBudget {
  std::vector<Move> open;
  std::int64_t room = 0;   // How many more may start.
  bool by_memory = false;  // The pass follows a memory signal.
};

// All that the rules look at. A caller gives what it knows.
struct AdmissionFacts {
  // For passes. A drain ignores these.
  bool allow_interruption = false;
  bool may_copy = false;  // A move of a service that passes copy would be made as a copy.
  bool cancelled = false;
  bool draining = false;                // Some node is being drained.
  std::optional<AutomaticRules> rules;  // Given only if the pass is automatic.
  std::optional<MoveBudget> budget;     // Given when the move is about to be ordered.

  // For drains: the node is about to be set to drain.
  bool out_of_time = false;
  bool keep = false;  // The drain only pins the service to the node, for its data.

  // The move's service. Without one, only the rules that hold for every service are asked.
  const state::Workload* workload = nullptr;
  std::int64_t ready = 0;  // Its tasks that are running and meant to.
  int failed_moves = 0;    // Of this service, in this pass or drain.
  // Given just before the first write, since these pass within seconds.
  std::optional<Duration> since_update;
  bool hides_stopping_task = false;
};

// The facts that follow from the settings alone.
AdmissionFacts FactsFrom(const Settings& settings);

// Why this move may not start now, or nothing if it may. Every such rule is in this function.
// The planner and `swarmctl plan` ask before they have chosen a task, with `move.from` empty. The
// service reconciler asks again just before the first write, on a fresh reading.
std::optional<SkipReason> Admit(const Move& move, const AdmissionFacts& facts);

// How many of a service's tasks a drain may move at once, or nothing for all. swarmctl.max-moving
// gives way once `time_left` only suffices to move all the rest together. `waited` is how long the
// present replacements have been starting.
std::optional<std::int64_t> MayMoveAtOnce(const state::Workload& workload, Duration time_left,
                                          Duration waited);

// An operator's rule. It may last for hours, so the pass is put off and does not wait.
inline bool PutsPassOff(SkipReason reason) {
  return reason == SkipReason::kPaused || reason == SkipReason::kOutsideWindow ||
         reason == SkipReason::kOverBudget;
}

// The refusal should end by itself, so the move is worth waiting for.
inline bool EndsByItself(SkipReason reason) {
  return reason == SkipReason::kRolloutInProgress || reason == SkipReason::kMoveInProgress;
}

// The refusal is sure to end soon, so a pass's order waits for that.
inline bool EndsSoon(SkipReason reason) {
  return reason == SkipReason::kTaskStopping || reason == SkipReason::kJustDeployed;
}

}  // namespace swarmctl::planning
