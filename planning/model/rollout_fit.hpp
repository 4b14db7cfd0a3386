#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planning/model/skip.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// A service as it is to be, and the tasks from which Swarm must get there.
struct Rollout {
  struct Task {
    state::NodeId node;
    state::Service made_as;  // What it reserves and publishes. That may not be the last spec.
    bool outdated = false;   // Swarm will replace it, wherever it runs.
  };

  state::Service service;
  bool on_every_node = false;    // A global service or a global job.
  std::int64_t parallelism = 1;  // Zero is all at once.
  std::vector<Task> tasks;       // Those that have a node.
};

// Only such a service can fit after one order of placements and not after another.
bool CompetesForRoom(const Rollout& rollout);

// A rollout that would wait for ever, unless the cluster changes.
struct Hang {
  std::string service;
  bool certain = true;  // Otherwise it depends on how Swarm breaks its ties.
  SkipReason obstacle = SkipReason::kConstrained;
  // A start-first update lacks only the place that the task to be replaced still holds.
  bool blocked_by_old_task = false;
  // Tasks that would not be started or replaced. Zero for a global service that no node suits,
  // which Swarm calls complete.
  std::int64_t tasks = 0;
};

// Of one service's new tasks, only this many are placed.
inline constexpr std::int64_t kMostTasksTried = 10'000;

// Plays the rollouts through together, as Swarm's updater and scheduler would, several times over
// with different ties. `others` has the nodes, and every service that is not among the rollouts.
std::vector<Hang> FindHangs(state::Snapshot others, const std::vector<Rollout>& rollouts);

}  // namespace swarmctl::planning
