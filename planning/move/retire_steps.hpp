#pragma once

#include "planning/move/move_view.hpp"

// The last step of a move: it waits for the old tasks to stop, and then begins another surge or
// says how the move ended.
namespace swarmctl::planning {

MoveAction NextAfterRetire(const MoveView& move);

}  // namespace swarmctl::planning
