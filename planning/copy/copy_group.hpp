#pragma once

#include "planning/copy/copy_plan.hpp"
#include "planning/model/constraints.hpp"

namespace swarmctl::planning {

// A copy with no destination yet: `first`, all that must go with it, their volumes, and the node
// labels that pin them. The error says why they cannot be copied.
Result<state::Copy> GroupForCopy(const state::Store& store, const CopyWish& wish,
                                 const state::Workload& first, const state::Node& source);

// The service has a task on the node, or its data there.
bool IsAt(const state::Workload& workload, const state::NodeId& node, const state::Store& store);

// The constraint asks for this very node, by its hostname or its ID.
bool NamesHost(const Constraint& constraint, const state::NodeId& id, std::string_view hostname);
// The name of the node label that the constraint looks at. Empty if it looks at something else.
std::string NodeLabelOf(const Constraint& constraint);

}  // namespace swarmctl::planning
