#pragma once

#include <map>
#include <string>
#include <vector>

#include "planning/health/assess.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// One replica of a service, as Swarm's orchestrator sees it.
struct Slot {
  state::NodeId node;  // Empty while its task has not been placed.
  bool live = true;    // False if its task has ended and will not be restarted.
  bool ready = false;
  bool twinned = false;         // It has two live tasks, as a marked slot does.
  std::string error;            // Why its task cannot be placed, or why the last one ended.
  bool awaits_restart = false;  // Its task waits out a long restart delay.

  // While a move is open.
  state::TaskId replacement;  // Its task, if that was created during the move and is unproven.
  std::string crash;          // Why an earlier task of that slot ended during the move.
  // A failover makes Swarm call a starting task running, although it is not healthy and is left out
  // of DNS for good. A replacement that has met one is therefore never `ready`.
  bool started_in_failover = false;

  // Scaling down removes a slot with two live tasks, or with none placed, before any other.
  bool GoesFirst() const { return twinned || node.Empty(); }
  bool Unplaceable() const { return node.Empty() && !error.empty(); }
};

// Only tasks that ended after version `since` give errors, or slots that are not live.
std::vector<Slot> SlotsOf(const state::Workload& workload, const state::Store& store,
                          state::Version since);

// A task in a crash loop is ready part of the time. So one whose slot has failed during the drain
// counts only once it has stayed up for a whole soak. Gives a reason for each that has not.
std::vector<std::string> UnprovenRestarts(const state::Workload& workload,
                                          const std::vector<state::NodeId>& sources,
                                          state::Version since,
                                          const std::map<state::TaskId, Duration>& up_for);

state::Version NewestTaskVersion(const state::Tasks& tasks);

// Swarm holds it back for a restart delay that is too long to be a crash loop's.
bool AwaitsRestart(const state::Task& task, const state::Service& service);

// A slot on the node awaits its restart, or has ended for good. Excluding the node would start it
// again.
bool HasIdleSlotOn(const state::Workload& workload, const state::NodeId& node);

// Swarm's scheduler gives up on an unplaced task once its service has been written again.
std::int64_t CountDroppedByScheduler(const state::Workload& workload);

WallTime NewestTaskTime(const state::Tasks& tasks);

}  // namespace swarmctl::planning
