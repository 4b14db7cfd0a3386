#pragma once

#include "base/json.hpp"
#include "base/time.hpp"

namespace swarmctl::state {

// One of the Engine's timestamps. An absent one is earlier than any other.
inline WallTime TimeOf(JsonView field) { return ParseTimestamp(field.Text()).value_or(WallTime()); }

}  // namespace swarmctl::state
