#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "planning/model/node_bits.hpp"
#include "state/node.hpp"
#include "state/service.hpp"

namespace swarmctl::planning {

struct Constraint {
  std::string key;
  bool equal = true;
  std::string value;

  auto operator<=>(const Constraint&) const = default;
};

// "node.labels.zone == a", by Swarm's grammar.
Result<Constraint> ParseConstraint(std::string_view text);
bool Matches(const Constraint& constraint, const state::Node& node);

// The value of "node.labels.NAME" or "engine.labels.NAME", empty if the node has no such label.
// Nothing for any other key.
std::optional<std::string_view> LabelValue(std::string_view key, const state::Node& node);

// The scheduler's filters that do not depend on what else a node runs.
class NodeFilter {
 public:
  explicit NodeFilter(state::NodeNeeds needs);

  bool Accepts(const state::Node& node) const;

 private:
  state::NodeNeeds needs_;
  std::vector<Constraint> constraints_;
};

// Gives what NodeFilter says of every node, for many services. It looks a constraint's value up,
// since a cluster may have as many different constraints as nodes. The nodes must outlive it.
class NodeFinder {
 public:
  explicit NodeFinder(std::vector<const state::Node*> nodes);

  const state::Node& NodeAt(NodeIndex node) const { return *nodes_[node]; }
  // Equal needs get the same object, which lasts as long as this one.
  const NodeBits& Accepting(const state::NodeNeeds& needs) const;

 private:
  using NodesByValue = std::unordered_map<std::string, std::vector<NodeIndex>>;

  template <class Test>
  NodeBits Passing(Test test) const;
  const NodesByValue& ValuesOf(const std::string& key) const;
  const NodeBits& Matching(const Constraint& constraint) const;

  std::vector<const state::Node*> nodes_;
  NodeBits all_;
  // Each is worked out when first needed.
  mutable std::map<std::string, NodesByValue> by_key_;
  mutable std::map<Constraint, NodeBits> by_constraint_;
  mutable std::map<state::NodeNeeds, NodeBits> by_needs_;
};

}  // namespace swarmctl::planning
