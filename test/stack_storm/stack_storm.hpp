#pragma once

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// One stack's life of applies and rollbacks, under faults.
Findings RunStackStorm(std::uint64_t seed);

}  // namespace swarmctl::test
