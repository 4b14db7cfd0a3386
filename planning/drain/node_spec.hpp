#pragma once

#include <optional>
#include <variant>

#include "reconcilers/control.hpp"
#include "state/node.hpp"

namespace swarmctl::reconcilers {

// The part of a node's spec that we write.
struct NodeSpec {
  state::Availability availability;
  state::NodeRecords records;

  bool operator==(const NodeSpec&) const = default;
};

inline NodeSpec SpecOf(const state::Node& node) { return {node.availability, node.records}; }

// These are applied to the node as just read, so that an operator's own change of availability is
// seen, and wins.

struct NodeUpkeep {
  bool wants_hold = false;
  bool exposed = false;      // A constraint of ours is aimed at it, so a hold must not end yet.
  std::optional<bool> owed;  // Not given: leave the label as it is.
};
NodeSpec WithUpkeep(const state::Node& node, const NodeUpkeep& upkeep);

// Records the drain and pauses the node, or with `at_once` drains it.
NodeSpec WithDrainBegun(const state::Node& node, state::DrainRecord record, bool at_once);
NodeSpec WithDrainSet(const state::Node& node);
NodeSpec WithDrainEnded(const state::Node& node);

// A node may undo only a drain that it asked for itself. An operator may activate any node.
Answer<NodeSpec> WithDrainUndone(const state::Node& node, bool by_itself);

}  // namespace swarmctl::reconcilers
