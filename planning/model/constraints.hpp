#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/node.hpp"
#include "state/service.hpp"

namespace swarmctl::planning {

struct Constraint {
  std::string key;
  bool equal = true;
  std::string value;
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

}  // namespace swarmctl::planning
