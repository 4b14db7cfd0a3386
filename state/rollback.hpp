#pragma once

#include <optional>

#include "state/rollback_marker.hpp"

namespace swarmctl::state {

// Where the owner's previous release is, and what we owe the owner because of that.
struct RollbackState {
  enum class Duty {
    kNone,
    kRestore,       // The owner asked for a rollback, and got only the same release back.
    kRemoveMarker,  // The marker is in the spec, and belongs in the previous spec.
    kHideMove,      // A rollback would bring back a move that has ended.
  };

  Duty duty = Duty::kNone;
  // The previous spec is that release, so it must be saved before we write. The last write was then
  // not one of a move's.
  bool unsaved = false;
  RollbackMarker marker;    // From the label of ours that still applies, if any does.
  bool after_move = false;  // The previous spec holds a move.
};

// These take a whole service, as the Engine gives it. Fails if the spec's marker is unreadable.
Result<RollbackState> ReadRollback(JsonView service);

// The previous spec, with nothing of ours in it.
json::object PreviousOwnerSpec(JsonView service);

}  // namespace swarmctl::state
