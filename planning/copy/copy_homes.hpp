#pragma once

#include "state/copies.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// Sets the roles of the copy's two nodes in the record of where data is. The tasks alone would show
// a service that runs away from its data.
void ApplyCopy(const state::Copy& copy, const state::Store& store, state::DataMap& map);

// The same for every open copy. An old copy that has been set aside is none any more.
void ApplyCopies(const state::Copies& copies, const state::Store& store, state::DataMap& map);

// Some service has the node down as holding its data under one of these names, or uses it there.
bool IsInUse(const std::vector<state::CopyPlace>& places, const state::NodeId& node,
             const state::Store& store);

}  // namespace swarmctl::planning
