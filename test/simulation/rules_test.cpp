// Windows, pauses, the hourly budget and swarmctl.max-moving.
#include "test/simulation/balancing.hpp"

namespace swarmctl::test {
namespace {

using testing::Contains, testing::Each, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty,
    testing::Pair, testing::SizeIs;

class Rules : public Balancing {
 protected:
  Rules() {
    settings.trigger_on_imbalance = false;
    SetClock("2027-02-01T11:00:00Z");
  }

  // The most tasks that the service has beyond its replicas, until the drain is answered.
  int MostExtraInDrain(std::string_view service, planning::DrainOptions options) {
    const auto replicas = [&] {
      return swarm.Service(service).current->View()["Mode"]["Replicated"]["Replicas"].Integer();
    };
    const auto before = replicas();
    auto most = before;
    const auto drain = Leader().Drain(CallerAt("w1"), options);
    EXPECT_TRUE(loop.RunUntil([&] {
      most = std::max(most, replicas());
      return drain->answer.has_value();
    }));
    return static_cast<int>(most - before);
  }
};

TEST_F(Rules, APassOutsideTheWindowIsPutOffUntilItOpens) {
  settings.window = state::Window::Parse("13:00-14:00 Europe/Berlin").value();
  DeployNine();
  Begin();
  swarm.Join({.hostname = "w4"});
  loop.RunFor(20min);
  EXPECT_THAT(Notes(), Contains(HasSubstr("REBALANCE_WINDOW until 2027-02-01T12:00:00")));
  ASSERT_THAT(Plan().held_by, SizeIs(1));
  EXPECT_EQ(Plan().held_by[0].until, ParseTimestamp("2027-02-01T12:00:00Z"));
  Failover("m2");
  loop.RunFor(45min);
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 6)));
  EXPECT_EQ(FormatTimestamp(move_starts.at(0)).substr(0, 18), "2027-02-01T12:00:0");
}

TEST_F(Rules, APauseOutlastsAFailoverAndLosesNoPass) {
  DeployNine();
  Begin();
  EXPECT_EQ(Pause().at("paused"), true);
  swarm.Join({.hostname = "w4"});
  loop.RunFor(2min);
  Failover("m2");
  loop.RunFor(10min);
  EXPECT_THAT(move_starts, IsEmpty());
  EXPECT_THAT(Notes(), Contains(HasSubstr("swarmctl pause until swarmctl resume")));
  Ask({state::Request::Command::kResume});
  loop.RunFor(1min);
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 6)));
}

TEST_F(Rules, APauseStopsARunningPassWhichGoesOnWhenItEnds) {
  settings.max_in_flight = 1;
  DeployNine();
  Begin();
  swarm.Join({.hostname = "w4"});
  ASSERT_TRUE(loop.RunUntil([&] { return !move_starts.empty(); }));
  Pause(5min);
  loop.RunFor(4min);
  EXPECT_THAT(move_starts, SizeIs(1));
  loop.RunFor(3min);
  EXPECT_THAT(move_starts, SizeIs(6));
}

TEST_F(Rules, TheBudgetThatWasSpentOutlastsAFailover) {
  settings.max_moves_per_hour = 4;
  DeployNine();
  Begin();
  swarm.Join({.hostname = "w4"});
  loop.RunFor(2min);
  EXPECT_THAT(move_starts, SizeIs(4));
  Failover("m2");
  loop.RunFor(57min);
  EXPECT_THAT(move_starts, SizeIs(4));
  EXPECT_THAT(Notes(), Contains(HasSubstr("REBALANCE_MAX_MOVES_PER_HOUR until")));
  loop.RunFor(5min);
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 6)));
}

TEST_F(Rules, NoneHoldsUpADrainOrACommandButTheyHoldUpATurn) {
  settings.window = state::Window::Parse("03:00-04:00").value();
  settings.max_moves_per_hour = 1;
  DeployNine();
  Begin();
  TurnTaker taker(*this, "w2", [] {});
  loop.RunFor(5s);
  EXPECT_THAT(taker.refusal.value().message, HasSubstr("REBALANCE_WINDOW"));
  Pause();
  swarm.Join({.hostname = "w4"});
  loop.RunFor(1min);
  EXPECT_EQ(RunPass().moved, 6);
  EXPECT_EQ(DrainItself("w1").moved, 6);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Rules, AServiceWaitsForItsOwnWindowAndABadOneHoldsItStill) {
  DeployOn("w1", {Spec("late", 4).Label("swarmctl.window", "11:30-12:00"),
                  Spec("typo", 2).Label("swarmctl.window", "Mon-Fry 11:30-12:00")});
  for (const auto* node : {"w2", "w3"}) swarm.SetAvailability(node, "pause");
  Begin();
  swarm.Join({.hostname = "w4"});
  loop.RunFor(20min);
  EXPECT_THAT(move_starts, IsEmpty());
  EXPECT_THAT(Notes(), Contains(HasSubstr("swarmctl.window until 2027-02-01T11:30")));
  loop.RunFor(15min);
  EXPECT_TRUE(swarm.Placement("late").contains("w4"));
  EXPECT_THAT(swarm.Placement("typo"), ElementsAre(Pair("w1", 2)));
  EXPECT_THAT(Plan().skipped,
              Contains(testing::Field(&reconcilers::Status::Skip::advice, HasSubstr("Mon-Fry"))));
}

TEST_F(Rules, ADrainMovesNoMoreAtOnceThanTheServiceAllows) {
  DeployOn("w1", {Spec("web", 5).Label("swarmctl.max-moving", "2")});
  Begin();
  EXPECT_EQ(MostExtraInDrain("web", {.timeout = 3min}), 2);
  EXPECT_FALSE(swarm.Placement("web").contains("w1"));
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_THAT(Harms(), IsEmpty());
}

TEST_F(Rules, ADrainThatIsShortOfTimeGivesUpMaxMovingAndNotAReplica) {
  Behave("web", {.start = 10s});
  DeployOn("w1", {Spec("web", 8).Label("swarmctl.max-moving", "1")});
  Begin();
  EXPECT_GT(MostExtraInDrain("web", {.timeout = 1min}), 1);
  EXPECT_FALSE(swarm.Placement("web").contains("w1"));
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_THAT(Harms(), ElementsAre("too_many_moving"));
}

}  // namespace
}  // namespace swarmctl::test
