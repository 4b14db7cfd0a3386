#include "test/simulation/storm/storm.hpp"

#include <gmock/gmock.h>

#include "test/simulation/storm/ceilings.hpp"
#include "test/simulation/storm/data_storm.hpp"
#include "test/simulation/storm/maintenance_storm.hpp"

namespace swarmctl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> WithWork(std::vector<std::string> counts,
                                  const std::vector<std::string>& kinds) {
  for (const auto& kind : kinds) counts.push_back("work: " + kind);
  return counts;
}

TEST(Storm, TheInvariantsHoldUnderFaults) {
  RunSweep({RunStorm, 32, 10'000, CeilingsOf(StormKind::kWorkers), FaultCounts()});
}

TEST(Storm, OperatorsDrainsCostNoReplicaForLackOfTimeOrRoom) {
  RunSweep({RunOperatorsStorm, 12, 2'000, CeilingsOf(StormKind::kOperators),
            WithWork({}, {"drains drained", "drains refused", "nodes put back"})});
}

TEST(Storm, MaintenanceLosesNoQuorumAndRemovesNoNodeThatMatters) {
  RunSweep({RunMaintenanceStorm, 6, 1'000, CeilingsOf(StormKind::kMaintenance),
            WithWork(FaultCounts(), {"restarts of managers", "restarts of workers", "turns",
                                     "retired workers removed", "workers reaped"})});
}

TEST(Storm, NoWriteOfOursLeadsToAnEmptyStaleOrSharedVolume) {
  RunSweep({RunDataStorm, 8, 2'000, CeilingsOf(StormKind::kData),
            WithWork({}, {"drains", "node deaths", "nodes cut off", "whole-spec deploys", "updates",
                          "rollbacks", "removals", "failovers", "passes"})});
}

TEST(Storm, ACountFailsOverItsCeilingOrWithoutOne) {
  const Sweep sweep{.ceilings = {{"known", 100}}, .must_happen = {"fault: hangs"}};
  EXPECT_THAT(JudgeCounts(sweep, {{"exception: known", 1'095}, {"fault: hangs", 1}}, 10'000),
              IsEmpty());
  EXPECT_THAT(JudgeCounts(sweep, {{"exception: known", 1'096}}, 10'000),
              ElementsAre(HasSubstr("1095 are allowed"), HasSubstr("never happened")));
  EXPECT_THAT(
      JudgeCounts(sweep, {{"exception: known", 73}, {"exception: new", 1}, {"known", 1}}, 5),
      ElementsAre(HasSubstr("72 are allowed"), HasSubstr("no ceiling"), HasSubstr("no ceiling")));
}

// These meet cases that are too rare for the short run.
TEST(Storm, RareCasesHold) {
  for (const auto seed : {3133, 7082, 7666, 7711, 7874, 8434, 8958, 8959, 9367})
    EXPECT_EQ(RunStorm(seed).violations, std::vector<std::string>()) << "seed " << seed;
  EXPECT_EQ(RunDataStorm(56).violations, std::vector<std::string>());
}

TEST(Storm, ASeedReplays) { EXPECT_EQ(RunStorm(7).counts, RunStorm(7).counts); }

}  // namespace
}  // namespace swarmctl::test
