#pragma once

#include "planning/move/move_action.hpp"
#include "planning/move/move_start.hpp"

// The state machine of one move; docs/internals/moves.md has each step. It decides from what Swarm
// shows and from the record in the spec, so a new leader picks a move up at any step.
namespace swarmctl::planning {

// For a service that has a move open, or whose pin has just been taken off.
MoveAction NextMoveAction(const MoveFacts& facts);

// The replacement is healthy, so all that is left is to mark and stop the old task.
bool IsRetiring(const state::MoveRecord& record);

// The nodes that the record's constraints exclude although the service's tasks still run there. An
// update of such a node while it is active makes Swarm reject all those tasks.
std::vector<state::NodeId> ExcludedSources(const state::MoveRecord& record);

}  // namespace swarmctl::planning
