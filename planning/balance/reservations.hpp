#pragma once

#include <string_view>
#include <vector>

#include "state/resources.hpp"
#include "state/usage.hpp"

namespace swarmctl::planning {

// How a task's reservation is far from what it uses: "memory_under_reserved", say.
std::vector<std::string_view> JudgeReservation(const state::Resources& reserved,
                                               const state::Use& used);

}  // namespace swarmctl::planning
