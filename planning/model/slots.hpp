#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

namespace swarmctl::planning {

// One replica of a service, as Swarm's orchestrator sees it.
struct Slot {
  state::NodeId node;  // Empty while its task has not been placed.
  bool live = true;    // False if its task has ended and will not be restarted.
  bool ready = false;
  bool twinned = false;  // It has two live tasks, as a marked slot does.
  std::string error;     // Why its task cannot be placed, or why the last one ended.

  // Scaling down removes a slot with two live tasks, or with none placed, before any other.
  bool GoesFirst() const { return twinned || node.Empty(); }
  bool Unplaceable() const { return node.Empty() && !error.empty(); }
};

// Only tasks that ended after version `since` give errors, or slots that are not live.
std::vector<Slot> SlotsOf(const state::Workload& workload, const state::Store& store,
                          state::Version since);

state::Version NewestTaskVersion(const state::Tasks& tasks);

// Told to stop, but its container may still be running.
bool IsStopping(const state::Task& task, const state::Store& store);

}  // namespace swarmctl::planning
