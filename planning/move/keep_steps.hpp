#pragma once

#include "planning/move/move_action.hpp"

// A service that is kept with its data has a move open that moves nothing: it holds the pin. So the
// pin is recorded, resumed and undone as any other edit of ours is.
namespace swarmctl::planning {

// The write that pins it. Nothing if it cannot be pinned.
std::optional<WriteMove> BeginKeep(const state::Workload& workload, const state::Store& store,
                                   std::vector<state::NodeId> nodes);

// For a service that is kept.
MoveAction NextKeepAction(const MoveFacts& facts);

}  // namespace swarmctl::planning
