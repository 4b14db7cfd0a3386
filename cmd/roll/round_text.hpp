#pragma once

#include "cmd/terminal.hpp"
#include "operations/roll/round_report.hpp"

namespace swarmctl::cmd {

// What `swarmctl roll` prints for people.

std::string RoundPlanText(const Style& style, const operations::RoundPreview& plan);
std::string RoundResultText(const Style& style, const operations::RoundResult& result);
// A line for each thing that the record shows. A line changes only when its work advances.
std::vector<std::string> RoundProgress(const state::Round& round);

}  // namespace swarmctl::cmd
