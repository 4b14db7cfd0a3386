#pragma once

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// Databases through drains, deploys, dying nodes and failing controllers.
Findings RunDataStorm(std::uint64_t seed);

}  // namespace swarmctl::test
