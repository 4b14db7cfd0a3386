#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// Runs three controllers on a random cluster through joins, drains and a random choice of faults,
// then through a calm. The seed decides everything.
Findings RunStorm(std::uint64_t seed);
// The same, but it is operators who ask for the drains.
Findings RunOperatorsStorm(std::uint64_t seed);

// The counts that show that each fault can fire.
std::vector<std::string> FaultCounts();

}  // namespace swarmctl::test
