#pragma once

#include <set>
#include <string>

#include "state/store.hpp"

// Writes that look harmless and are not. These predict them.
namespace swarmctl::planning {

// What the managers' Docker versions say about any write.
struct Engines {
  std::string leader;  // The version that our writes go through.
  bool alike = true;
  WallTime changed;  // No manager's version has changed since then.
};
Engines EnginesOf(const state::Snapshot& cluster);
Engines EnginesOf(const state::Store& store);

// A newer Engine may store the same spec differently, and then the first write through it makes
// Swarm replace every task. The API shows no difference, so this says only that it may.
bool WriteMayReplaceTasks(const state::Service& service, const Engines& engines);

// Any update of an active node makes Swarm check its tasks against its resources again. Some
// Engines get that sum wrong on these nodes, and reject healthy tasks.
std::set<state::NodeId> NodesUnsafeToUpdate(const state::Snapshot& cluster);

// A write makes Swarm delete the tasks of each slot that has no live one. A container that is still
// stopping is then signalled again, and nothing shows it. But `added` new replicas take the lowest
// free slots, which saves those.
state::Tasks TasksHiddenByWrite(const state::Workload& workload, const state::Store& store,
                                std::int64_t added);

inline bool WriteHidesStoppingTask(const state::Workload& workload, const state::Store& store,
                                   std::int64_t added) {
  return !TasksHiddenByWrite(workload, store, added).empty();
}

// In a stop-first update only the leader knows which old task the new one waits for. A new leader
// starts it at once.
bool LeaderCanChange(const state::Store& store);

// A task waits for room, and a write would make Swarm's scheduler stop trying to place it.
bool WriteDropsWaitingTask(const state::Workload& workload);

}  // namespace swarmctl::planning
