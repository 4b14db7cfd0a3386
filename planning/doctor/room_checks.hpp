#pragma once

#include "planning/doctor/finding.hpp"
#include "planning/settings.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// Plans the drain of each worker in turn, and reports those of `services` that would find no place.
Findings CheckRoom(const state::Store& store, const std::set<state::ServiceId>& services,
                   const Settings& settings);

}  // namespace swarmctl::planning
