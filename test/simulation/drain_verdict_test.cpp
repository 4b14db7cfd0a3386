// Holds the verdict of `plan --drain` to what the drain then does, on random clusters.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "test/simulation/random_cluster.hpp"
#include "test/simulation/seeds.hpp"

namespace swarmctl::test {
namespace {

TEST(DrainVerdict, SafeIsNeverWrongAndIsSaidOfNineInTenHarmlessDrains) {
  const auto [first, last] = ChosenSeeds(100, 3'000);
  const auto clusters = last - first + 1;
  int harmless = 0;
  int called_safe = 0;
  for (auto seed = first; seed <= last; ++seed) {
    RandomCluster trial(seed);
    const auto plan = trial.rig.Plan(trial.leaving);
    const bool loses_nothing = trial.DrainLosesNothing(trial.leaving);
    EXPECT_TRUE(loses_nothing || !*plan.safe) << "seed " << seed;
    // A drain of empty nodes is safe whatever the plan does, so it would flatter the share.
    if (!loses_nothing || plan.moves.empty()) continue;
    ++harmless;
    called_safe += *plan.safe ? 1 : 0;
  }
  fmt::print("of {} drains, {} moved a task and lost nothing, and {} of those were called safe\n",
             clusters, harmless, called_safe);
  EXPECT_GT(harmless, clusters / 5);
  EXPECT_LT(harmless, clusters * 4 / 5);
  EXPECT_GE(called_safe * 10, harmless * 9);
}

}  // namespace
}  // namespace swarmctl::test
