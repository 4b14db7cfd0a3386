#pragma once

#include "test/simulation/storm/referee.hpp"

namespace swarmctl::test {

// For a cluster that has come to rest. Runs a pass, gives every worker the zone that some services
// are constrained to, and runs another. After each, the pass's result must agree with `plan`.
void RunLastPasses(Rig& rig, Referee& referee, Findings& findings);

}  // namespace swarmctl::test
