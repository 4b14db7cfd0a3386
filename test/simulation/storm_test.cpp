#include "test/simulation/storm/storm.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "test/simulation/seeds.hpp"
#include "test/simulation/storm/data_storm.hpp"
#include "test/simulation/storm/maintenance_storm.hpp"

namespace swarmctl::test {
namespace {

constexpr std::int64_t kQuickSeeds = 32;
constexpr std::int64_t kSeedsForEveryFault = 500;
constexpr std::int64_t kFullSeeds = 10'000;

// Gives the counts, if the run was long enough for every kind of thing to have happened.
std::optional<std::map<std::string, std::int64_t>> RunSeeds(Findings (*run)(std::uint64_t),
                                                            std::int64_t quick, std::int64_t full) {
  const auto [first, last] = ChosenSeeds(quick, full);
  std::map<std::string, std::int64_t> counts;
  for (auto seed = first; seed <= last; ++seed) {
    const auto findings = run(seed);
    for (const auto& [name, count] : findings.counts) counts[name] += count;
    if (findings.violations.empty()) continue;
    ADD_FAILURE() << "seed " << seed << ": " << findings.violations.front()
                  << "\nReplay it with SWARMCTL_TRACE=1 SWARMCTL_SEEDS=" << seed;
  }
  for (const auto& [name, count] : counts) fmt::print("{:8} {}\n", count, name);
  return last - first + 1 < kSeedsForEveryFault ? std::nullopt : std::optional(counts);
}

TEST(Storm, TheInvariantsHoldUnderFaults) {
  auto counts = RunSeeds(RunStorm, kQuickSeeds, kFullSeeds);
  if (!counts) return;
  for (const auto& name : FaultCounts()) EXPECT_GT((*counts)[name], 0) << name;
}

TEST(Storm, OperatorsDrainsCostNoReplicaForLackOfTimeOrRoom) {
  auto counts = RunSeeds(RunOperatorsStorm, 12, 2'000);
  if (!counts) return;
  for (const std::string work : {"drains drained", "drains refused", "nodes put back"})
    EXPECT_GT((*counts)["work: " + work], 0) << work;
}

TEST(Storm, MaintenanceLosesNoQuorumAndRemovesNoNodeThatMatters) {
  auto counts = RunSeeds(RunMaintenanceStorm, 6, 1'000);
  if (!counts) return;
  for (const auto& name : FaultCounts()) EXPECT_GT((*counts)[name], 0) << name;
  for (const std::string work : {"restarts of managers", "restarts of workers", "turns",
                                 "retired workers removed", "workers reaped"})
    EXPECT_GT((*counts)["work: " + work], 0) << work;
}

TEST(Storm, NoWriteOfOursLeadsToAnEmptyStaleOrSharedVolume) {
  auto counts = RunSeeds(RunDataStorm, 8, 2'000);
  if (!counts) return;
  for (const std::string work : {"drains", "node deaths", "nodes cut off", "whole-spec deploys",
                                 "updates", "rollbacks", "removals", "failovers", "passes"})
    EXPECT_GT((*counts)["work: " + work], 0) << work;
}

// These meet cases that are too rare for the short run.
TEST(Storm, RareCasesHold) {
  for (const auto seed : {790, 1421, 1942, 3127, 3268, 3304, 4950, 5015, 5880, 6663, 7244, 7401,
                          7560, 7651, 7740, 9169, 9313, 9698})
    EXPECT_EQ(RunStorm(seed).violations, std::vector<std::string>()) << "seed " << seed;
  EXPECT_EQ(RunDataStorm(56).violations, std::vector<std::string>());
}

TEST(Storm, ASeedReplays) { EXPECT_EQ(RunStorm(7).counts, RunStorm(7).counts); }

}  // namespace
}  // namespace swarmctl::test
