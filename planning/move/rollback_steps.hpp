#pragma once

#include <set>

#include "state/store.hpp"

namespace swarmctl::planning {

// Our work on a service ends with two writes, which leave the rollback marker in its previous spec
// and nothing of ours in its spec. docs/internals/moves.md explains why.
enum class CleanUp {
  kNone,
  kSoon,   // Swarm has yet to act on the last write, or a task to stop.
  kLater,  // A write would resume a paused rollout or make the scheduler drop a task, and that may
           // last.
  kWriteMarker,
  kWriteOwnerSpec,
};

// For a service with no move open. The drains of the nodes in `closing` are about to run out of
// time.
CleanUp NextCleanUp(const state::Workload& workload, const state::Store& store,
                    Duration since_update, const std::set<state::NodeId>& closing);

// The owner's rollback has brought back a spec from which we had taken replicas off for a moment.
// Swarm then stops tasks and deletes them at once, so nothing shows when their containers exit, and
// a new task could write to the volume beside one.
bool RollbackMayHideWriter(const state::Service& service, Duration since_update);

// The spec that carries out the owner's rollback.  A service that is kept stays pinned.
// `pin` is from PinForRestart.
json::object RestoredSpec(json::object saved, const state::Service& current,
                          std::optional<state::MoveRecord> pin);

}  // namespace swarmctl::planning
