#pragma once

#include "planning/move/move_action.hpp"

// The state machine of one move; docs/internals/moves.md has each step. It decides from what Swarm
// shows and from the record in the spec, so a new leader picks a move up at any step.
namespace swarmctl::planning {

struct MoveRequest {
  std::vector<state::NodeId> from;
  std::optional<std::int64_t> count;  // All that are there, if not given.
  bool stop_first = false;
  Steering steering;
  WallTime deadline;
};

// The first write of a move, for a service that has a task on those nodes.
WriteMove BeginMove(const state::Workload& workload, const state::Store& store,
                    const MoveRequest& request);

// For a service that has a move open.
MoveAction NextMoveAction(const MoveFacts& facts);

// The replacement is healthy, so all that is left is to mark and stop the old task.
bool IsRetiring(const state::MoveRecord& record);

// The nodes that the record's constraints exclude although the service's tasks still run there. An
// update of such a node while it is active makes Swarm reject all those tasks.
std::vector<state::NodeId> ExcludedSources(const state::MoveRecord& record);

}  // namespace swarmctl::planning
