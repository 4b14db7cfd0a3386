#include <gmock/gmock.h>

#include "test/simulation/storm/sweep.hpp"
#include "test/stack_storm/stack_faults.hpp"
#include "test/stack_storm/stack_referee.hpp"
#include "test/stack_storm/stack_storm.hpp"

namespace swarmctl::test {
namespace {

TEST(StackStorm, TheInvariantsHoldUnderFaults) {
  auto must_happen = StackFaults::Names();
  for (const std::string work :
       {"good releases", "broken releases undone", "broken releases left", "rollbacks",
        "stacks with a controller", "stacks with no controller"}) {
    must_happen.push_back("work: " + work);
  }
  RunSweep({.run = RunStackStorm, .quick_seeds = 4, .full_seeds = 600, .must_happen = must_happen});
}

}  // namespace
}  // namespace swarmctl::test
