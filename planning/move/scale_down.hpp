#pragma once

#include <functional>
#include <vector>

#include "planning/health/slots.hpp"

namespace swarmctl::planning {

// What taking `surplus` replicas off a service would do. Swarm first removes the slots that are
// marked or unplaced and then chooses for itself, so each figure is the worst that it might do.
struct ScaleDown {
  std::int64_t needed = 0;           // How many victims must be marked for only victims to go.
  std::int64_t marked = 0;           // How many victims are marked or unplaced now.
  bool wrong_marked = false;         // A slot that must stay is marked.
  std::int64_t ready_if_now = 0;     // Ready tasks left if we scale down now.
  std::int64_t ready_if_marked = 0;  // Ready tasks left if we mark `needed` victims first.
  std::vector<state::NodeId> nodes;  // Where the victims that are not marked yet run.
  bool bystanders = false;           // Those nodes also hold ready tasks that are to stay.
};

// Victims are the slots that may go. A marked or unplaced slot with no ready task is always one.
ScaleDown AssessScaleDown(const std::vector<Slot>& slots, std::int64_t surplus,
                          const std::function<bool(const Slot&)>& is_victim);

}  // namespace swarmctl::planning
