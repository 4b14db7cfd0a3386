#pragma once

#include "stack/plan/planning.hpp"

namespace swarmctl::stack {

// Keeps the controller's own records out of a stack file's reach, whatever the policy. A file could
// otherwise forge a record, or mount a saved spec and read another service's environment.
void CheckReserved(Planning& planning);

}  // namespace swarmctl::stack
