#pragma once

#include <optional>

#include "planning/move/move_action.hpp"
#include "state/copies.hpp"

// How a copy holds its services: on the source, stopped, and then on the destination. Each is a
// pin, and the service reconciler writes it.
namespace swarmctl::planning {

// No other move is open, and its labels can be read.
bool CopyMayPin(const state::Service& service);

// The pin that the copy's step asks for, if the service does not have it yet.
std::optional<WriteMove> NextCopyPin(const state::Copy& copy, const state::Workload& workload,
                                     const state::Store& store);

// Its pin was written under a later state of the copy than this one.
bool PinIsAhead(const state::Copy& copy, const state::Service& service);

// Nobody has written to it since the copy noted that it had stopped, and no task has come.
bool StayedStopped(const state::Copy& copy, const state::Workload& workload);
// Its pin sends it to the destination, and nobody has written to it since.
bool IsSentOn(const state::Copy& copy, const state::Service& service);

// It has ended, and its program surely never ran.
bool NeverStarted(const state::Task& task);
// The tasks that it has had on the node since it stopped, and that may have written there.
std::vector<const state::Task*> LaterWriters(const state::Copy& copy,
                                             const state::Workload& workload,
                                             const state::NodeId& node, const state::Store& store);

// The owner's spec, with a constraint that names one of the copy's nodes changed to the one that
// the pin is for.
json::object WithHostFollowing(json::object owner_spec, const state::Copy& copy,
                               const state::MoveRecord& pin);

// A service that is no part of a copy, and whose waiting task would take a node that is opened for
// a copier, is barred from that node for the moment.
inline constexpr std::string_view kHeldForOpening = "opening";
// It has a task that waits for a node, and nothing keeps that task off this one.
bool CouldLandOn(const state::Workload& workload, const state::Node& node);
// The nodes that the service must be kept off just now.
std::vector<state::NodeId> OpeningsToAvoid(const state::Workload& workload,
                                           const state::Store& store);
std::optional<WriteMove> NextOpeningPin(const state::Workload& workload, const state::Store& store);

// Turns the pin of a copy that has ended into an ordinary one.
WriteMove HandBackPin(const state::Service& service);

}  // namespace swarmctl::planning
