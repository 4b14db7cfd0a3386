#pragma once

#include "planning/drain/node_spec.hpp"
#include "reconcilers/shared/context.hpp"

namespace swarmctl::reconcilers {

using NodeChoice = std::function<NodeSpec(const state::Node&)>;

// Reads the node, writes what `choose` makes of it if that differs, and reads it into the store
// again. A node that is gone is no error.
void WriteNode(const Context& context, const state::NodeId& id, NodeChoice choose,
               std::stop_token stop, Callback<void> then);

}  // namespace swarmctl::reconcilers
