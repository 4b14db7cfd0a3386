#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "state/abandonment.hpp"
#include "state/ids.hpp"
#include "state/labels.hpp"

namespace swarmctl::state {

enum class MoveKind {
  kStartFirst,  // The new task serves before the old one stops.
  kStopFirst,
  kBack,  // Its replacements did not start, so it returns, stop-first, to the node that it left.
  kPin,   // No move: the label holds the edits that keep a service with its data.
};

// docs/internals/moves.md explains each step. A pin is at kKeep until it is taken off.
enum class MoveStep { kTrial, kAdd, kMark, kEvict, kRetire, kKeep };

std::string_view Name(MoveStep step);

// Temporary changes to a service's placement and update policy.
struct SpecEdits {
  struct Updater {
    bool start_first = true;
    std::int64_t parallelism = 1;
    bool stall = false;  // Each of Swarm's update workers takes one slot and no more.

    bool operator==(const Updater&) const = default;
  };

  std::vector<NodeId> excluded;
  bool unplaceable = false;
  bool ignore_spread = false;
  std::optional<Updater> updater;
  NodeId pinned;  // The only node that it may run on.
  std::optional<std::int64_t> most_per_node;
  bool stop_first = false;  // Its updates and rollbacks stop the old task first.

  bool operator==(const SpecEdits&) const = default;
  bool Empty() const { return *this == SpecEdits(); }
};

// swarmctl.move: where a move stands. With it any leader can finish the move or undo it.
struct MoveRecord {
  MoveStep step = MoveStep::kAdd;
  std::vector<NodeId> from;
  std::int64_t count = 0;      // How many tasks are to leave `from`.
  std::int64_t on_source = 0;  // How many were on `from` at the start.
  MoveKind kind = MoveKind::kStartFirst;
  std::int64_t replicas = 0;  // The owner's count.
  std::int64_t extra = 0;     // What we have added to it.
  // What we have taken off it for a moment, so that Swarm makes its unplaced tasks anew.
  std::int64_t scaled_down = 0;
  std::int64_t ready = 0;  // Tasks that were ready at the start: the floor that we keep.
  Version since = 0;       // Tasks that failed at a later version failed during this move.
  // Tasks created later are replacements, and have yet to prove themselves. A record of the first
  // release does not have it.
  std::optional<WallTime> proven_until;
  // For a pin: until then the command that wrote it is at work, and the controller leaves it alone.
  WallTime deadline;
  std::int64_t writes = 0;  // Makes each write's label differ, which tells ours from others'.
  std::int64_t marks = 0;
  bool owner_wrote = false;  // Someone else wrote meanwhile, so a rollout may be theirs.
  bool forced = false;       // The marked tasks go although their replacements are not ready.
  bool partial_surge =
      false;  // There was room for only some replacements, so the others come later.
  std::optional<Abandonment> abandoned;
  SpecEdits edits;
  Version saved = 0;  // As in RollbackMarker.
  std::string engine;
  std::optional<WallTime> began;  // Absent in a pin, and in a record of an earlier release.
  NodeId back_to;                 // For kBack.
  std::string copy;  // For a pin: the copy that has written it, and alone may change it.
  std::int64_t copy_serial = 0;

  bool StopsFirst() const { return kind != MoveKind::kStartFirst; }
  bool AbandonedFor(Abandonment::Reason reason) const {
    return abandoned && abandoned->reason == reason;
  }
  // The count in the spec.
  std::int64_t Written() const { return replicas + extra - scaled_down; }

  bool operator==(const MoveRecord&) const = default;
};

// A move as found in a live service.
struct OpenMove {
  // Already reflects a scale made since: then `replicas` is the new count and `extra` is 0.
  MoveRecord record;
  bool overwritten = false;         // The last write to the service was not ours.
  bool constraint_removed = false;  // Someone has taken out a constraint that we added.
  bool starts_first_again = false;  // Someone has set the order that our edits had taken out.
  // The owner scaled to the very count that we held, which their next write would hide.
  bool scaled_to_ours = false;

  // Someone else has written during the move, whether or not the record says so yet.
  bool OwnerWrote() const { return record.owner_wrote || overwritten; }
};

// `owner_spec` with the record's edits and extra replicas, and the label that undoes them.
json::object WithMove(json::object owner_spec, const MoveRecord& record);

// These take a whole service, as the Engine gives it, and fail if the label is unreadable.
Result<std::optional<OpenMove>> ReadMove(JsonView service);
// The spec with our edits and labels taken out, and everyone else's left in.
Result<json::object> OwnerSpec(JsonView service);

}  // namespace swarmctl::state
