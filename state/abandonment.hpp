#pragma once

#include <string>
#include <string_view>

namespace swarmctl::state {

// Why a move was given up.
struct Abandonment {
  enum class Reason {
    kTaskFailed,  // Or fits nowhere.
    kCancelled,
    kLeaderChanged,
    kRolloutHasNoRoom,
    kScaled,
    kUpdated,
    kSpecReplaced,
    kWouldRestart,
    kNeverBegan,
    kTasksChangedPlaces,
    kNotReplaced,
    kHomeClosed,
    kNotTakenBack,
    kLandedOnSource,
    kNotReadyInTime,
    kWrongTaskMarked,
    kDidNotLeave,
    kStoppedEarly,
  };

  Reason reason = Reason::kTaskFailed;
  std::string task_error;  // With kTaskFailed: in Swarm's words.

  // The sentence that people are told, which is also how a label stores the reason.
  std::string Text() const;
  static Abandonment FromText(std::string_view text);
  bool operator==(const Abandonment&) const = default;
};

}  // namespace swarmctl::state
