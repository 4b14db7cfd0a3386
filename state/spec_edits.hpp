#pragma once

#include "state/move_record.hpp"

namespace swarmctl::state {

// Applies the edits, and returns the owner's values that they replaced.
json::object ApplyEdits(const SpecEdits& edits, json::object& spec);

// Puts back each replaced value, unless someone has changed that field since.
void UndoEdits(const SpecEdits& edits, JsonView replaced, json::object& spec);

bool HasConstraintsOf(const SpecEdits& edits, JsonView spec);

// An absent Placement can crash a manager that holds tasks made with one.
json::object& EnsurePlacement(json::object& spec);

}  // namespace swarmctl::state
