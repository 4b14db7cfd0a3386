#pragma once

#include "planning/drain/request.hpp"
#include "planning/settings.hpp"
#include "state/pacing.hpp"
#include "state/round.hpp"

// A node that needs a reboot asks for a turn, which is a round of that node alone.
namespace swarmctl::planning {

// The record that opens the node's turn. `latest` is the record that stands, if one does.
Answer<state::Round> GrantTurn(const state::Store& store, const state::NodeId& id,
                               const std::optional<state::Round>& latest, const Settings& settings,
                               const state::Pacing& pacing, WallTime now);

// Why nobody would want a node to restart by itself just now. It is asked again at each step until
// the node has been told to reboot.
std::optional<Refused> WhyNoTurn(const state::Store& store, const state::Node& node,
                                 const Settings& settings, const state::Pacing& pacing,
                                 WallTime now);

}  // namespace swarmctl::planning
