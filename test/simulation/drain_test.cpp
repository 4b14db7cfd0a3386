#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using reconcilers::DrainStatus;
using reconcilers::Refusal;
using reconcilers::Remaining;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

class Drains : public Scenario {
 protected:
  Refusal RefusalOf(reconcilers::Target target) {
    const auto drain = Leader().Drain(std::move(target));
    return std::get<reconcilers::Refused>(Await(drain).answer.value()).why;
  }
  std::optional<Refusal> RefusalOfUndrain(std::string_view node) {
    const auto undrain = Leader().Undrain(CallerAt(node));
    const auto* refused = Await(undrain).Refused();
    return refused == nullptr ? std::nullopt : std::optional(refused->why);
  }
};

TEST_F(Drains, StartFirstLosesNoReplicaAndStopsGlobalAgentsLast) {
  DeployNine();
  Deploy({Spec("agent").Global()});
  swarm.EditNode("w1", [](json::object& spec) { FieldAt(spec, "Labels/zone") = "a"; });
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(loop.RunUntil([&] { return !swarm.Placement("agent").contains("w1"); }));
  EXPECT_FALSE(swarm.Placement().contains("w1"));

  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_EQ(drain->Report()->status, DrainStatus::kDrained);
  EXPECT_EQ(drain->Report()->moved, 8);
  EXPECT_EQ(started, 8);
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_TRUE(swarm.Converged());
  EXPECT_EQ(swarm.Node("w1").Labels()["zone"].Text(), "a");
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
}

TEST_F(Drains, AtTheMarginOnlyAServiceWithoutItsReplacementIsCalledInterrupted) {
  const auto timeout = settings.drain_timeout;
  swarm.SetConduct([=, this](const SimService& service, const SimTask& task) {
    if (service.name == "lingers") return Conduct{.stop = timeout * 3 / 4};
    return task.node == swarm.Node("w1").id ? Conduct() : Conduct{.start = 2 * timeout};
  });
  DeployOn("w1", {Spec("lingers", 2), Spec("slow", 2)});
  Begin();
  EXPECT_THAT(DrainItself("w1").warnings, ElementsAre(HasSubstr("slow had not left in time")));
  EXPECT_THAT(Interrupted(), ElementsAre("slow"));
}

TEST_F(Drains, TheSwarmStrategyWritesNoServiceAndWaitsForReplacements) {
  settings.drain_strategy = planning::DrainStrategy::kSwarm;
  DeployNine();
  Begin();
  EXPECT_EQ(DrainItself("w1").moved, 8);
  EXPECT_TRUE(swarm.Converged());
  EXPECT_THAT(writes, testing::Each(HasSubstr("/nodes/")));
}

TEST_F(Drains, TheAnswerWaitsForASlowContainerToStop) {
  swarm.SetConduct([](auto&, auto&) { return Conduct{.stop = 12s}; });
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto began = loop.Now();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
  EXPECT_GT(loop.Now() - began, 15s);
  EXPECT_LE(swarm.Node("w1").hidden_until, loop.Now());
}

TEST_F(Drains, WhatMayNotOverlapMovesStopFirstWithAWarning) {
  DeployOn("w1", {Spec("web", 3), Spec("db").LocalVolume().Label("swarmctl.local-data", "move"),
                  Spec("once").Set("TaskTemplate/RestartPolicy/Condition", "none")});
  Begin();
  const auto report = DrainItself("w1");
  EXPECT_EQ(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.warnings, AllOf(Contains(HasSubstr("db")), Contains(HasSubstr("once"))));
  EXPECT_THAT(Interrupted(), ElementsAre("db", "once"));
  EXPECT_TRUE(swarm.Converged());
}

TEST_F(Drains, AResumedDrainNamesWhatTheEarlierLeaderInterrupted) {
  swarm.SetConduct([](const SimService& service, auto&) {
    return service.name == "web" ? Conduct{.start = 20s} : Conduct();
  });
  DeployOn("w1", {Spec("web", 2), Spec("db").LocalVolume()});
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"), {.local_data = state::LocalData::kMove});
  ASSERT_TRUE(AwaitLog("move complete"));
  Failover("m2");
  ASSERT_TRUE(AwaitLog("resuming a drain"));
  EXPECT_THAT(
      DrainItself("w1").warnings,
      ElementsAre(HasSubstr("db stops before"), HasSubstr("db starts on another node without")));
}

TEST_F(Drains, TheStatusNamesTheRolloutThatADrainWaitsFor) {
  DeployOn("w1", {Spec("calm", 2), Spec("rolling", 3).StartFirst()});
  Begin();
  swarm.EditService("rolling", [](auto& spec) { FieldAt(spec, kImagePath) = "app:2"; });
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("calm", "mark"));
  EXPECT_THAT(Leader().Controller().CurrentStatus().drains.at(0).rollouts, ElementsAre("rolling"));
  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_EQ(drain->Report()->status, DrainStatus::kDrained);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Drains, WorkersThatLeaveTogetherNeverGetEachOthersTasks) {
  DeployNine();
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"));
  loop.RunFor(100ms);
  EXPECT_EQ(DrainItself("w2").status, DrainStatus::kDrained);
  EXPECT_NE(Await(first).Report(), nullptr);
  EXPECT_EQ(swarm.Placement(), (Counts{{"w3", 24}}));
  EXPECT_EQ(started, 16);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Drains, AMissingImageIsReportedAsDegraded) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  swarm.SetConduct([](auto&, auto&) { return Conduct{.fate = Conduct::Fate::kRejected}; });
  const auto report = DrainItself("w1");
  EXPECT_EQ(report.status, DrainStatus::kDegraded);
  EXPECT_THAT(report.remaining,
              ElementsAre(AllOf(Field(&Remaining::service, "web"),
                                Field(&Remaining::reason, HasSubstr("No such image")))));
}

TEST_F(Drains, OldTasksServeUntilTheMarginAndTheAnswerComesAtTheTimeout) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  swarm.SetConduct([](auto&, auto&) { return Conduct{.fate = Conduct::Fate::kHangs}; });
  const auto drain = Leader().Drain(CallerAt("w1"));
  loop.RunFor(settings.drain_timeout - 12s);
  EXPECT_EQ(swarm.Serving("web"), 2);
  loop.RunFor(4s);
  EXPECT_EQ(swarm.Node("w1").Availability(), "drain");
  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_EQ(drain->Report()->status, DrainStatus::kTimedOut);
  EXPECT_LE(drain->took, settings.drain_timeout + 500ms);
}

TEST_F(Drains, ADrainDoesNotWaitForAPass) {
  DeployNine();
  Begin();
  swarm.Join({.hostname = "w4"});
  ASSERT_TRUE(loop.RunUntil([&] { return !swarm.Converged(); }));
  const auto began = loop.Now();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
  EXPECT_LT(loop.Now() - began, 15s);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Drains, StrangersManagersAndSecondCallersAreRefused) {
  Deploy({Spec("web", 3)});
  Begin();
  EXPECT_EQ(RefusalOf(reconcilers::Caller{"10.9.9.9"}), Refusal::kNoSuchNode);
  EXPECT_EQ(RefusalOf(CallerAt("m2")), Refusal::kForbidden);
  auto first = Leader().Drain(CallerAt("w1"));
  loop.RunFor(1s);
  EXPECT_EQ(RefusalOf(CallerAt("w1")), Refusal::kConflict);
  first.reset();
  EXPECT_EQ(DrainItself("w1").moved, 1);
}

TEST_F(Drains, ALiveNodeWinsOverAStaleEntryAtItsAddress) {
  swarm.Kill("w1");
  swarm.Join({.hostname = "fresh", .address = CallerAt("w1").address});
  loop.RunFor(1h);
  Begin();
  EXPECT_EQ(DrainItself("w1").hostname, "fresh");
}

TEST_F(Drains, ANodeMayUndoOnlyItsOwnDrain) {
  Begin();
  DrainItself("w1");
  swarm.SetAvailability("w2", "drain");
  loop.RunFor(1s);
  EXPECT_NE(Await(Leader().Undrain(CallerAt("w1"))).Report(), nullptr);
  EXPECT_NE(Await(Leader().Undrain(CallerAt("w2"))).Refused(), nullptr);
  EXPECT_EQ(swarm.Node("w1").Availability(), "active");
  EXPECT_EQ(swarm.Node("w2").Availability(), "drain");
}

TEST_F(Drains, ANodeMayNotUndoADrainThatAnOperatorHasRepeated) {
  Begin();
  DrainItself("w1");
  ASSERT_NE(Await(Leader().Drain(reconcilers::Named{"w1"})).Report(), nullptr);
  Failover("m2");
  ASSERT_TRUE(AwaitLog("became leader; seeded known workers", 2));
  EXPECT_EQ(RefusalOfUndrain("w1"), Refusal::kConflict);
  EXPECT_EQ(swarm.Node("w1").Availability(), "drain");
}

TEST_F(Drains, ANodeMayNotUndoADrainThatAnOperatorHasJoined) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  auto own = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("web", "add"));
  own.reset();
  ASSERT_NE(Await(Leader().Drain(reconcilers::Named{"w1"})).Report(), nullptr);
  EXPECT_EQ(RefusalOfUndrain("w1"), Refusal::kConflict);
}

TEST_F(Drains, ANodeMayNotUndoAnAvailabilityThatAnOperatorSetWithDocker) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto own = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("web", "add"));
  swarm.SetAvailability("w1", "drain");
  EXPECT_EQ(RefusalOfUndrain("w1"), Refusal::kConflict);
  EXPECT_EQ(swarm.Node("w1").Availability(), "drain");
}

TEST_F(Drains, AnUndrainRidesOutASecondOfEngineErrors) {
  Begin();
  DrainItself("w1");
  FailEngineFor(1s);
  EXPECT_NE(Await(Leader().Undrain(CallerAt("w1"))).Report(), nullptr);
  EXPECT_EQ(swarm.Node("w1").Availability(), "active");
}

TEST_F(Drains, AServiceMayBeRemovedBetweenTheTwoBatchesOfARead) {
  std::vector<json::object> specs;
  specs.reserve(101);
  for (int i = 0; i < 101; ++i) specs.push_back(Spec("s" + std::to_string(i)).StartFirst());
  DeployOn("w1", specs);
  Begin();
  // It goes while the first batch's answer is on its way, and its event is read with the second.
  const auto victim = swarm.State().services.begin()->first;
  bool struck = false;
  Leader().transport.on_send = [&](const ApiRequest& request) {
    const bool of_batch = request.path == "/tasks" && request.query.contains("filters") &&
                          request.query.at("filters").find(victim) != std::string::npos;
    if (!of_batch || std::exchange(struck, true)) return Mishap::kNone;
    loop.After(20ms, {}, [&] { swarm.RemoveService(victim); });
    return Mishap::kSlowReply;
  };
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_EQ(drain->Report()->status, DrainStatus::kDrained);
  EXPECT_EQ(swarm.State().Service(victim), nullptr);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Drains, RoomThatAppearsDuringADrainIsUsed) {
  swarm.SetConduct([](const SimService& service, auto&) {
    return service.name == "slow" ? Conduct{.start = 15s} : Conduct();
  });
  LabelNode("w1", "disk", "ssd");
  DeployOn("w1", {Spec("slow", 2), Spec("picky", 2).Constraint("node.labels.disk==ssd")});
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("slow", "add"));
  LabelNode("w2", "disk", "ssd");
  ASSERT_NE(Await(drain).Report(), nullptr);
  EXPECT_THAT(drain->Report()->warnings, IsEmpty());
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Drains, AGlobalTaskThatNeverFittedIsNotWaitedFor) {
  swarm.Create(Spec("agent").Global().Reserve(std::int64_t{64} << 30));
  Begin();
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
}

TEST_F(Drains, TwoDrainsDoNotCountTheSameFreeSpace) {
  constexpr std::int64_t kLarge = std::int64_t{5} << 30;
  DeployOn("w1", {Spec("a").StartFirst().Reserve(kLarge)});
  DeployOn("w2", {Spec("b").StartFirst().Reserve(kLarge)});
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"));
  const auto second = DrainItself("w2");
  EXPECT_THAT(second.warnings, ElementsAre(AllOf(HasSubstr("b "), HasSubstr("no_capacity"))));
  EXPECT_EQ(Await(first).Report()->status, DrainStatus::kDrained);
  EXPECT_THAT(Interrupted(), ElementsAre("b"));
}

TEST_F(Drains, AShutdownLetsAnOpenDrainAnswerAndRefusesNewOnes) {
  Deploy({Spec("web", 3)});
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  bool done = false;
  Leader().Controller().Shutdown([&] { done = true; });
  EXPECT_EQ(RefusalOf(CallerAt("w2")), Refusal::kUnavailable);
  ASSERT_TRUE(loop.RunUntil([&] { return done; }, 1min));
  ASSERT_NE(drain->Report(), nullptr);
  EXPECT_EQ(drain->Report()->status, DrainStatus::kDrained);
}

// After a new credential Swarm marks slots at random, so the source's are retired one at a time.
// The scale-down that misses is then its only one, the last but one, or an earlier one.
class MissedRemoval : public Drains, public testing::WithParamInterface<int> {};

TEST_P(MissedRemoval, CostsADrainNoReplacement) {
  Deploy({Spec("web", GetParam())});
  swarm.EditService("web", [](json::object&) {}, {.credential = "new"});
  const auto held = swarm.Placement("web").at("w1");
  Begin();
  swarm.RemovalsToMiss() = 1;
  const auto report = DrainItself("w1");
  EXPECT_EQ(swarm.RemovalsToMiss(), 0);
  EXPECT_EQ(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.warnings, IsEmpty());
  EXPECT_EQ(started, held);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, MissedRemoval, testing::Values(3, 6, 9));

class CutShortDrain : public Drains, public testing::WithParamInterface<std::string> {};

TEST_P(CutShortDrain, IsResumedByTheNextLeaderAndARetryJoinsIt) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  const auto first = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(AwaitStep("web", GetParam()));
  Failover("m2");
  ASSERT_TRUE(AwaitLog("became leader; seeded known workers", 2));
  EXPECT_TRUE(Await(first).Refused() != nullptr);
  EXPECT_EQ(DrainItself("w1").status, DrainStatus::kDrained);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, CutShortDrain, testing::Values("add", "mark", "retire"));

}  // namespace
}  // namespace swarmctl::test
