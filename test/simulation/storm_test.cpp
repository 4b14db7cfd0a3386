#include "test/simulation/storm/storm.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "test/simulation/seeds.hpp"

namespace swarmctl::test {
namespace {

constexpr std::int64_t kQuickSeeds = 32;
constexpr std::int64_t kSeedsForEveryFault = 500;
constexpr std::int64_t kFullSeeds = 10'000;

TEST(Storm, TheInvariantsHoldUnderFaults) {
  const auto [first, last] = ChosenSeeds(kQuickSeeds, kFullSeeds);
  std::map<std::string, std::int64_t> counts;
  for (auto seed = first; seed <= last; ++seed) {
    const auto findings = RunStorm(seed);
    for (const auto& [name, count] : findings.counts) counts[name] += count;
    if (findings.violations.empty()) continue;
    ADD_FAILURE() << "seed " << seed << ": " << findings.violations.front()
                  << "\nReplay it with SWARMCTL_TRACE=1 SWARMCTL_SEEDS=" << seed;
  }
  for (const auto& [name, count] : counts) fmt::print("{:8} {}\n", count, name);
  if (last - first + 1 < kSeedsForEveryFault) return;
  for (const auto& name : FaultCounts()) EXPECT_GT(counts[name], 0) << name;
}

// These meet cases that are too rare for the short run.
TEST(Storm, RareCasesHold) {
  for (const auto seed :
       {790, 3127, 3268, 3304, 5015, 5880, 6663, 7244, 7401, 7560, 7651, 7740, 9169, 9313})
    EXPECT_EQ(RunStorm(seed).violations, std::vector<std::string>()) << "seed " << seed;
}

TEST(Storm, ASeedReplays) { EXPECT_EQ(RunStorm(7).counts, RunStorm(7).counts); }

}  // namespace
}  // namespace swarmctl::test
