#pragma once

#include <optional>
#include <string_view>

#include "stack/live/cluster.hpp"
#include "state/move_record.hpp"

// The changes that a deploy makes to a service's spec for the sake of its local data.
namespace swarmctl::stack {

// A replicated service carries them as a pin, which the controller can take over. A job or a global
// service cannot have a pin, so it carries them in this label, until its next deploy.
inline constexpr std::string_view kEditsLabel = "swarmctl.edits";

// The owner's spec with the record's edits, and the label that undoes them.
json::object WithEdits(json::object owners_spec, const state::MoveRecord& record);

// These take a whole service. For a job or a global service, only the record's `edits` are set.
std::optional<state::MoveRecord> EditsOn(JsonView service);
std::optional<state::MoveRecord> EditsOnPreviousSpec(JsonView service);

// The spec has a pin, a move or a rollback marker.
bool HasMoveOrMarker(JsonView spec);

// The spec with nothing of ours in it. Fails if a label of ours cannot be read.
Result<json::object> WithoutEdits(const Live& service);

// The edits confine the service to some nodes.
bool Confines(const state::SpecEdits& edits);

// The controller has a move open on it. A pin is no move.
bool IsBeingMoved(const Live& service);

// No task of it can be placed, so that a new one cannot start before the old one has exited.
bool IsHeldStopped(const Live& service);

}  // namespace swarmctl::stack
