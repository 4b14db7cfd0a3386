#pragma once

#include "planning/move/move_action.hpp"

namespace swarmctl::planning {

// A pin keeps a service with its data. It shares the label of a move, so that a service never has
// both, and so that it is recorded and undone as any other edit of ours is.

struct PinFacts {
  MoveFacts service;
  bool released = false;    // A drain of a node that it is kept for now says that it is to move.
  bool by_command = false;  // A deploy has pinned it, and is still at work.
};

// The write that pins it for a drain. Nothing if it cannot be pinned.
std::optional<WriteMove> BeginPinForDrain(const state::Workload& workload,
                                          const state::Store& store,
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

// For a service that is kept. Once the pin is off, NextMoveAction removes the label.
MoveAction NextPinAction(const PinFacts& facts);

}  // namespace swarmctl::planning
