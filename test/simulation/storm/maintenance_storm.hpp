#pragma once

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// Rounds, turns, retirements and reaping, under the storm's faults and its referee.
Findings RunMaintenanceStorm(std::uint64_t seed);

}  // namespace swarmctl::test
