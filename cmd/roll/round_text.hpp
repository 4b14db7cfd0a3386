#pragma once

#include "cmd/terminal.hpp"
#include "state/round.hpp"

// What `swarmctl roll` prints. The first two are drawn from the JSON that --json prints instead.
namespace swarmctl::cmd {

std::string RoundPlanText(const Style& style, JsonView plan);
std::string RoundResultText(const Style& style, JsonView result);

// A line for each thing that the record shows. A line changes only when its work advances.
std::vector<std::string> RoundProgress(const state::Round& round);

}  // namespace swarmctl::cmd
