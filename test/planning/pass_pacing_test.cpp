#include "planning/balance/pass_pacing.hpp"

#include <gmock/gmock.h>

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;

// For a pass that started at zero, with the default settings unless others are given.
std::optional<Time> LookAfter(SkipReason reason, Duration age, bool another_pass_due = false,
                              const Settings& settings = {}) {
  return NextLook(FindBusyServices({{"agent", SkipReason::kGlobal}, {"web", reason}}),
                  {Time(), Time(age), another_pass_due}, settings);
}

TEST(PassPacing, ADegradedServiceGetsOneMoreLook) {
  EXPECT_EQ(LookAfter(SkipReason::kDegraded, 10s), Time(60s));
  EXPECT_EQ(LookAfter(SkipReason::kDegraded, 60s), std::nullopt);
}

TEST(PassPacing, ARolloutIsWaitedForUntilTheMoveTimeoutOrAnotherPass) {
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 10s, true), Time(60s));
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 70s), Time(130s));
  EXPECT_EQ(LookAfter(SkipReason::kMoveInProgress, 70s), Time(130s));
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 70s, true), std::nullopt);
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 5min), std::nullopt);
}

TEST(PassPacing, LooksAreFiveSecondsApartAtLeast) {
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 1s, false, {.stabilization_delay = 0s}),
            Time(6s));
}

TEST(PassPacing, NeitherADryRunNorALastingCauseWaits) {
  EXPECT_EQ(LookAfter(SkipReason::kRolloutInProgress, 0s, false, {.dry_run = true}), std::nullopt);
  EXPECT_EQ(LookAfter(SkipReason::kRolloutPaused, 0s), std::nullopt);
}

}  // namespace
}  // namespace swarmctl::planning
