#include <fmt/core.h>
#include <gmock/gmock.h>

#include "test/simulation/seeds.hpp"
#include "test/stack_storm/stack_faults.hpp"
#include "test/stack_storm/stack_referee.hpp"
#include "test/stack_storm/stack_storm.hpp"

namespace swarmctl::test {
namespace {

constexpr std::int64_t kQuickStackSeeds = 4;
constexpr std::int64_t kStackSeedsForEveryFault = 100;
constexpr std::int64_t kFullStackSeeds = 600;

TEST(StackStorm, TheInvariantsHoldUnderFaults) {
  const auto [first, last] = ChosenSeeds(kQuickStackSeeds, kFullStackSeeds);
  std::map<std::string, std::int64_t> counts;
  for (auto seed = first; seed <= last; ++seed) {
    const auto findings = RunStackStorm(seed);
    for (const auto& [name, count] : findings.counts) counts[name] += count;
    if (findings.violations.empty()) continue;
    ADD_FAILURE() << "seed " << seed << ": " << findings.violations.front()
                  << "\nReplay it with SWARMCTL_TRACE=1 SWARMCTL_SEEDS=" << seed;
  }
  for (const auto& [name, count] : counts) fmt::print("{:8} {}\n", count, name);
  if (last - first + 1 < kStackSeedsForEveryFault) return;
  EXPECT_LE(counts[kTwoWritersAfterFailover], counts["fault: failovers"] / 8);
  for (const auto& name : StackFaults::Names()) EXPECT_GT(counts[name], 0) << name;
  for (const std::string work :
       {"good releases", "broken releases undone", "broken releases left", "rollbacks",
        "stacks with a controller", "stacks with no controller"}) {
    EXPECT_GT(counts["work: " + work], 0) << work;
  }
}

}  // namespace
}  // namespace swarmctl::test
