#pragma once

#include "planning/move/move_action.hpp"

// A service that is kept with its data has a move open that moves nothing: it holds the pin. So the
// pin is recorded, resumed and undone as any other edit of ours is.
namespace swarmctl::planning {

// The write that pins it for a drain. Nothing if it cannot be pinned.
std::optional<WriteMove> BeginKeep(const state::Workload& workload, const state::Store& store,
                                   std::vector<state::NodeId> nodes);

// For a service with no move open: the write that gives it the pin that it should have, or how long
// to wait for the moment to write. Nothing if it needs no pin.
std::optional<MoveAction> BeginStandingPin(const state::Workload& workload,
                                           const state::Store& store, Duration since_update);

// The record under which a write of ours may replace its tasks: they start again where their data
// is, one writer at a time. Nothing if it has no data to stay with.
std::optional<state::MoveRecord> PinForRestart(const state::Workload& workload,
                                               const state::Store& store);

// It has its standing pin and runs, so there is no need to look at it.
bool PinAtRest(const state::Workload& workload, const state::Store& store);

// For a service that is kept.
MoveAction NextKeepAction(const MoveFacts& facts);

}  // namespace swarmctl::planning
