#pragma once

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// Drains the same workers of the same random cluster twice: through controllers that are under
// faults, and with Swarm's own drain. Ours must leave no service with fewer tasks running, and must
// start no task that Swarm would have left alone.
void CompareWithSwarmsDrain(std::uint64_t seed, Findings& findings);

}  // namespace swarmctl::test
