#pragma once

#include <optional>
#include <variant>

#include "planning/drain/options.hpp"
#include "planning/drain/request.hpp"
#include "state/node.hpp"

namespace swarmctl::planning {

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
  bool excluded = false;          // A constraint of ours excludes it, so a hold must not end yet.
  std::optional<bool> pending;    // Not given: leave the label as it is.
  bool unsafe_to_update = false;  // While it is active, any write would get its tasks rejected.
  bool note_down = false;         // It is a worker that may be reaped.
};
NodeSpec WithUpkeep(const state::Node& node, const NodeUpkeep& upkeep);

// Records the drain and pauses the node, or with `at_once` drains it.
NodeSpec WithDrainBegun(const state::Node& node, state::DrainRecord record, bool at_once,
                        DrainPurpose purpose = {});
NodeSpec WithDrainSet(const state::Node& node);
// Takes the deadline, what happens then, and the choice on local data from `record`, if a drain is
// recorded.
NodeSpec WithDrainTerms(const state::Node& node, const state::DrainRecord& record);
NodeSpec WithDrainEnded(const state::Node& node);
// Gives it the availability that it had before a drain that has not ended.
NodeSpec WithNodePutBack(const state::Node& node);
// An operator has asked for the drain too, so it is no longer the node's own to undo.
NodeSpec WithOperatorsDrain(const state::Node& node, DrainPurpose purpose = {});
// Gives it the availability that it had before a round, unless someone else has chosen one since.
NodeSpec WithRoundEnded(const state::Node& node);

// A node may undo only a drain that it asked for itself. An operator may activate any node.
Answer<NodeSpec> WithDrainUndone(const state::Node& node, bool by_itself);

}  // namespace swarmctl::planning
