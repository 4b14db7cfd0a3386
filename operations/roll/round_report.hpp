#pragma once

#include "planning/round/round_plan.hpp"

// The JSON of `swarmctl roll`, as docs/reference/commands.md describes it.
namespace swarmctl::cmd {

json::object RoundPlanJson(const state::Store& store, const state::Round& round,
                           const planning::RoundPlan& plan);

// How a round that was begun came out. `nodes` is null if they could not be listed.
json::object RoundResultJson(const state::Round& round, const state::Store* nodes);

}  // namespace swarmctl::cmd
