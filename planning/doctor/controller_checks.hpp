#pragma once

#include "planning/doctor/facts.hpp"
#include "planning/doctor/finding.hpp"

namespace swarmctl::planning {

// Whether a controller would be there to drain a node: now, and after a failover.
Findings CheckController(const state::Store& store, const DoctorFacts& facts);

}  // namespace swarmctl::planning
