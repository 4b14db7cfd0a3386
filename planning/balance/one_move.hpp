#pragma once

#include "planning/balance/policy.hpp"

namespace swarmctl::planning {

struct OneMove {
  Move move;
  bool hold_source =
      false;  // Swarm might put the new task on the same node, unless that is paused.
};

// `swarmctl move`. It need not even anything out, but obeys every rule of a manual pass. The error
// says why the task cannot move. With an empty `destination`, any node will do.
Result<OneMove> PlanOneMove(const state::Store& store, const std::string& service,
                            const std::string& node, const std::string& destination,
                            const PassPolicy& policy);

}  // namespace swarmctl::planning
