#pragma once

#include <list>
#include <optional>

#include "reconcilers/control.hpp"
#include "reconcilers/node/node_inputs.hpp"

namespace swarmctl::reconcilers {

// Finds out whether an operator's drain can work, on a fresh list and off the loop's thread.
class DrainChecks {
 public:
  using Then = std::function<void(const std::optional<Refused>&)>;

  explicit DrainChecks(const NodeInputs& inputs) : in_(inputs) {}

  // Requests for nodes that leave together share one check, and so one verdict.
  void Check(const state::NodeId& node, const planning::DrainOptions& options, Then then);
  void RefuseAll(const Refused& refusal);
  bool Any() const { return !open_.empty(); }

 private:
  struct Open {
    std::set<state::NodeId> nodes;
    planning::DrainOptions options;
    std::vector<Then> waiting;
  };

  Answer<std::set<state::NodeId>> Resolve(const state::NodeId& node,
                                          const std::vector<std::string>& others) const;
  void Plan(std::list<Open>::iterator check);
  void End(std::list<Open>::iterator check, const std::optional<Refused>& refusal);

  const NodeInputs& in_;
  std::list<Open> open_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
