#pragma once

#include "planning/move/move_view.hpp"

// The steps in which a move has extra replicas: it waits for them to serve, and then marks the
// tasks that the scale-down is to remove. The two steps alternate until the right ones are marked.
namespace swarmctl::planning {

MoveAction NextAfterAdd(const MoveView& move);
MoveAction NextAfterMark(const MoveView& move);

}  // namespace swarmctl::planning
