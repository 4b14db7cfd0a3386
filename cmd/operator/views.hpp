#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "cmd/terminal.hpp"
#include "reconcilers/preview.hpp"

namespace swarmctl::cmd {

// What the commands print. Each text is drawn from the JSON that --json prints instead.

std::string PlanText(const Style& style, JsonView plan);

std::string StatusText(const Style& style, JsonView status);
std::string PassText(const Style& style, JsonView pass);
// For the end of a blocked pass: the services that it left alone, and why.
std::string BlockedText(const Style& style, JsonView pass, JsonView status);
// For the end of a pass, which does not wait for a move that has met a rollout.
std::string OpenMovesText(const Style& style, JsonView status);
std::string DrainText(const Style& style, JsonView report);
// Of a status that was read from Swarm, in whole seconds.
std::string AgeText(JsonView status);
std::string EventText(const Style& style, JsonView event);

// A line for each move and drain in flight. A line changes only when its work advances.
std::vector<std::string> ProgressLines(JsonView status);

}  // namespace swarmctl::cmd
