// A drain against the clock and against a lack of room. It must be no worse than Swarm's own.
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using reconcilers::DrainStatus;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using DrainLimits = Scenario;
constexpr std::int64_t kGiB = 1 << 30;

TEST_F(DrainLimits, ARequestSetsTheTimeoutUpToACapForWorkers) {
  settings.drain_max_timeout = 2min;
  Deploy({Spec("web", 3)});
  Behave("web", {.fate = Conduct::Fate::kHangs});
  Begin();
  const auto took = [&](reconcilers::Target node, planning::DrainOptions options) {
    loop.RunFor(1s);
    const auto drain = Leader().Drain(std::move(node), options);
    return std::chrono::round<std::chrono::seconds>(Await(drain).took);
  };
  EXPECT_EQ(took(CallerAt("w1"), {.timeout = 1h}), 2min);
  EXPECT_EQ(took(reconcilers::Named{"w1"}, {.timeout = 4min, .purpose = {.force = true}}), 4min);
  EXPECT_EQ(took(CallerAt("w1"), {.timeout = 25s, .at_most = true}), 25s);
  EXPECT_EQ(took(CallerAt("w1"), {.timeout = 90s, .at_most = true}), settings.drain_timeout);
}

TEST_F(DrainLimits, ARestartedControllerKeepsTheRequestsTimeout) {
  Behave("web", {.start = 90s});
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto drain = Leader().Drain(reconcilers::Named{"w1"}, {.timeout = 3min});
  loop.RunFor(10s);
  Leader().Crash();
  Leader().Start();
  ASSERT_TRUE(AwaitLog("drain complete"));
  EXPECT_FALSE(swarm.Placement().contains("w1"));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(DrainLimits, ANodeThatShutsDownBringsAnOperatorsDeadlineForward) {
  DeployOn("w1", {Spec("web", 2)});
  Behave("web", {.fate = Conduct::Fate::kHangs});
  Begin();
  const auto operators = Leader().Drain(reconcilers::Named{"w1"}, {.timeout = 4min});
  loop.RunFor(5s);
  const auto hook = Leader().Drain(CallerAt("w1"), {.timeout = 20s});
  EXPECT_LE(Await(operators).took, 26s);
  EXPECT_FALSE(swarm.Placement().contains("w1"));
}

TEST_F(DrainLimits, AStoppingTaskIsLeftInPeaceWhileAnotherNodeDrains) {
  Behave("web", {.stop = 20s});
  swarm.SetAvailability("w3", "pause");
  Deploy({Spec("web", 2).StopGrace(22s)});
  swarm.SetAvailability("w3", "active");
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"), {.timeout = 90s});
  ASSERT_TRUE(AwaitStep("web", "retire"));
  const auto second = Leader().Drain(CallerAt("w2"), {.timeout = 90s});
  EXPECT_GT(Await(first).took, 23s);
  EXPECT_EQ(Await(second).Report()->status, DrainStatus::kDrained);
  EXPECT_THAT(swarm.SignalledTwice(), IsEmpty());
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(DrainLimits, TheAnswerWaitsForAContainerThatAnOwnersWriteHid) {
  Behave("web", {.stop = 9s});
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("web", "retire"));
  loop.RunFor(1s);
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, "Labels/team") = "a"; });
  EXPECT_EQ(Await(drain).Report()->status, DrainStatus::kDrained);
  EXPECT_THAT(swarm.SignalledTwice(), Not(IsEmpty()));
  EXPECT_GE(loop.Now(), swarm.Node("w1").hidden_until);
}

TEST_F(DrainLimits, ATaskThatFitsNowhereStartsOnceThereIsRoom) {
  DeployOn("w1", {Spec("a").StartFirst().Reserve(5 * kGiB)});
  DeployOn("w2", {Spec("b").StartFirst().Reserve(5 * kGiB)});
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"));
  const auto second = Leader().Drain(CallerAt("w2"));
  Await(first);
  Await(second);
  loop.RunFor(10min);
  swarm.Create(Spec("other"));
  loop.RunFor(10s);
  EXPECT_EQ(swarm.Serving("a") + swarm.Serving("b"), 1);
  EXPECT_THAT(DrainItself(swarm.Serving("a") == 0 ? "w1" : "w2").remaining, SizeIs(1));
  swarm.Join({.hostname = "w4"});
  loop.RunFor(5s);
  EXPECT_EQ(swarm.Serving("a") + swarm.Serving("b"), 2);
}

TEST_F(DrainLimits, TheLastRoomGoesToTheMoveThatItWasPlannedForHoweverLateThatBegins) {
  DeployOn("w1", {Spec("a").StartFirst().Reserve(5 * kGiB)});
  DeployOn("w2", {Spec("b").StartFirst().Reserve(5 * kGiB)});
  Begin();
  Leader().transport.on_send = [this, until = loop.Now() + 4s](const ApiRequest& request) {
    const bool fails = request.IsWrite() && request.kind == "services" && loop.Now() < until;
    return fails ? Mishap::kError : Mishap::kNone;
  };
  const auto first = Leader().Drain(CallerAt("w1"));
  const auto second = Leader().Drain(CallerAt("w2"));
  Await(first);
  Await(second);
  EXPECT_EQ(lowest.at("a") + lowest.at("b"), 1);
}

TEST_F(DrainLimits, WhereOnlySomeReplacementsFitThoseStartFirst) {
  DeployOn("w1", {Spec("web", 3).Reserve(2 * kGiB)});
  DeployOn("w2", {Spec("big").Reserve(5 * kGiB)});
  DeployOn("w3", {Spec("large").Reserve(5 * kGiB)});
  Begin();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDegraded);
  EXPECT_EQ(lowest.at("web"), 2);
  swarm.Join({.hostname = "w4"});
  loop.RunFor(5s);
  EXPECT_EQ(swarm.Serving("web"), 3);
}

TEST_F(DrainLimits, AServiceIsSignalledInTimeToStopWhateverItsNeighbourDoes) {
  Behave("edge", {.stop = 20s});
  DeployOn("w1", {Spec("edge").HostPort(80).StopGrace(22s), Spec("web", 2)});
  Behave("web", {.fate = Conduct::Fate::kHangs});
  Begin();
  EXPECT_THAT(DrainItself("w1").remaining,
              ElementsAre(Field(&planning::Remaining::service, "web")));
}

TEST_F(DrainLimits, ARestingSlotIsNotWoken) {
  Behave("cron", {.fate = Conduct::Fate::kExits});
  swarm.Create(Spec("cron", 3).Set("TaskTemplate/RestartPolicy/Delay", Duration(1h).count()));
  loop.RunFor(1min);
  Begin();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
  loop.RunFor(30min);
  EXPECT_EQ(started, 0);
  EXPECT_THAT(Harms(), IsEmpty());
}

TEST_F(DrainLimits, APlanNamesARestingTaskAndDoesNotListItAsAMove) {
  Behave("cron", {.fate = Conduct::Fate::kExits});
  swarm.Create(Spec("cron", 3).Set("TaskTemplate/RestartPolicy/Delay", Duration(1h).count()));
  loop.RunFor(1min);
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto plan = Plan({"w1"});
  const auto of_web = Field(&reconcilers::Preview::Move::service, "web");
  EXPECT_THAT(plan.moves, ElementsAre(of_web, of_web));
  EXPECT_THAT(plan.skipped, ElementsAre(Field(&reconcilers::Status::Skip::reason, "resting")));
}

TEST_F(DrainLimits, APlanNamesABadLabel) {
  DeployOn("w1", {Spec("db").LocalVolume().Label("swarmctl.local-data", "mvoe")});
  EXPECT_THAT(Plan({"w1"}).notes,
              ElementsAre(HasSubstr("db: its label swarmctl.local-data is read as keep")));
}

TEST_F(DrainLimits, APlanListsItsNodeEvenIfThatIsEmpty) {
  Begin();
  const auto named = [](const char* name) {
    return Field(&reconcilers::Preview::Node::hostname, name);
  };
  for (const auto* node : {"m1", "w2"}) {
    EXPECT_THAT(Plan({node}).nodes, ElementsAre(named("m1"), named("m2"), named("m3"), named("w1"),
                                                named("w2"), named("w3")));
  }
}

TEST_F(DrainLimits, APlanNamesTheTimeoutThatASlowStarterNeeds) {
  Behave("web", {.start = 90s});
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  EXPECT_THAT(
      Plan({"w1"}, {.timeout = 45s}).skipped,
      ElementsAre(Field(&reconcilers::Status::Skip::advice, HasSubstr("use --timeout 2m10s"))));
  EXPECT_EQ(Plan({"w1"}, {.timeout = 130s}).safe, true);
  EXPECT_EQ(DrainItself("w1", {.timeout = 130s}).status, DrainStatus::kDrained);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(DrainLimits, TheFirstWriteAfterAnEngineUpgradeCostsNoReplica) {
  swarm.Upgrade("m1", "20.10.24");
  Deploy({Spec("web", 6)});
  swarm.Upgrade("m1", "28.5.2");
  Begin();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
  loop.RunFor(1min);
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_THAT(Harms(), ElementsAre("tasks_replaced"));
}

TEST_F(DrainLimits, AQuickElectionDoesNotHideAStoppingTask) {
  Behave("web", {.stop = 8s});
  DeployOn("w1", {Spec("web", 2).StopGrace(9s)});
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("web", "retire"));
  const auto retired = loop.Now();
  loop.RunFor(1s);
  Failover("m1", 500ms);
  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_GE(loop.Now() - retired, 8s);
}

}  // namespace
}  // namespace swarmctl::test
