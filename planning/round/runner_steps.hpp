#pragma once

#include "state/round.hpp"
#include "state/store.hpp"

// The runner's writes to a round. The runner is `swarmctl roll`, or for a turn the node itself.
namespace swarmctl::planning {

// The round ended so lately, and with nobody watching, that a command is meant to resume it and not
// to restart every node again.
bool AwaitsReport(const state::Round& round, WallTime now);

// `wanted` gives the new runner's name and settings. A command whose end nobody saw is run again,
// unless the node is seen to go down. One that failed is run again. A node that has gone
// down before its time is skipped, as it would be in a new round.
state::Round Resumed(state::Round round, const state::Round& wanted, const state::Store& nodes);

// Marks each empty node that may be restarted now as running, and names them. Their commands may
// start once that has been written. `nodes` must have just been listed.
std::vector<state::NodeId> ClaimNodes(state::Round& round, const state::Store& nodes);

// It is neither 0 nor 255, which ssh gives when a reboot drops its connection.
bool MeansFailure(int exit_code);

void NoteExit(state::Round& round, const state::NodeId& node, int exit_code);

// Swarm starts no task on a paused node. So if a manager comes back as the leader, it has no
// controller, and the round has nobody to make it active. When no controller answers, this names
// such a manager for the runner to activate. One that was not restarted yet must be emptied again.
const state::Node* GiveUpPausedLeader(state::Round& round, const state::Store& nodes);

}  // namespace swarmctl::planning
