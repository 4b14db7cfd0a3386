#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using reconcilers::Status;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Passes : public Scenario {
 protected:
  Passes() { settings.trigger_on_join = false; }

  // One task of "web" has to go from w1, where it has two others beside it.
  void PrepareOneMove() {
    swarm.RemoveNode("w3");
    DeployOn("w1", {Spec("web", 3)});
    Begin();
    owners_ = swarm.Service("web").current->spec;
    Leader().Controller().Rebalance();
  }
  std::map<std::string, json::object> Specs() const {
    std::map<std::string, json::object> specs;
    for (const auto& [id, service] : swarm.State().services) specs[id] = service.current->spec;
    return specs;
  }
  void SetFate(Conduct::Fate fate) {
    swarm.SetConduct([fate](auto&, auto&) { return Conduct{.fate = fate}; });
  }
  void ExpectUndone() {
    loop.RunFor(1min);
    EXPECT_THAT(Interrupted(), IsEmpty());
    EXPECT_EQ(swarm.Service("web").current->spec, owners_);
    EXPECT_TRUE(swarm.Converged());
  }

  json::object owners_;
};

TEST_F(Passes, AScaleOutTakesSixRestartsAndLeavesTheSpecsAsTheyWere) {
  DeployNine();
  swarm.Join({.hostname = "w4"});
  const auto before = Specs();
  Begin();
  EXPECT_EQ(RunPass().moved, 6);
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 6}, {"w2", 6}, {"w3", 6}, {"w4", 6}}));
  EXPECT_EQ(started, 6);
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_EQ(Specs(), before);
  EXPECT_THAT(Leftovers(), IsEmpty());

  writes.clear();
  EXPECT_EQ(RunPass().moved, 0);
  EXPECT_THAT(writes, IsEmpty());
}

TEST_F(Passes, TheNextMoveBeginsOnceAReplacementIsHealthyAndNoSooner) {
  DeployNine();
  swarm.Join({.hostname = "w4"});
  Begin();
  const auto open = [&] {
    return std::ranges::count_if(swarm.State().services, [](const auto& entry) {
      return !entry.second.current->View()["Labels"]["swarmctl.move"].Text().empty();
    });
  };

  Leader().Controller().Rebalance();
  ASSERT_TRUE(loop.RunUntil([&] { return open() > settings.max_in_flight; }, 1min));
  EXPECT_GE(started, 1);
  for (const auto& [id, service] : swarm.State().services) {
    for (const auto& [serial, task] : service.tasks) EXPECT_TRUE(task.Wanted()) << service.name;
  }
}

// A task with a host port cannot be steered, and Swarm sends it to the node with the fewest tasks.
// Only a second move would take it on to the large node.
TEST_F(Passes, ASecondPassGivesNoTaskASecondMove) {
  swarm.RemoveNode("w3");
  swarm.Join({.hostname = "large", .memory = std::int64_t{32} << 30});
  DeployOn("w1", {Spec("a", 6).LocalVolume(), Spec("edge").StartFirst().HostPort(80)});
  DeployOn("w2", {Spec("b", 2).LocalVolume()});
  DeployOn("large", {Spec("c", 3).LocalVolume()});
  Begin();
  EXPECT_EQ(RunPass().moved, 1);
  EXPECT_EQ(RunPass().moved, 0);
  Start();
  EXPECT_EQ(RunPass().moved, 1) << "a new leader does not know which tasks have moved";
}

TEST_F(Passes, ALabelThatOpensANodeFreesTheTasksThatMovedBefore) {
  for (const auto* node : {"w1", "w2"}) LabelNode(node, "pool", "web");
  DeployOn("w1", {Spec("web", 12).Constraint("node.labels.pool==web")});
  Begin();
  EXPECT_EQ(RunPass().moved, 6);
  LabelNode("w3", "pool", "web");
  EXPECT_EQ(RunPass().exit_reason, "balanced");
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 4}, {"w2", 4}, {"w3", 4}}));
}

TEST_F(Passes, AWorkerThatJoinsDuringAPassGetsItsShareFromTheNext) {
  swarm.RemoveNode("w3");
  DeployOn("w1", {Spec("web", 12)});
  Begin();
  Leader().Controller().Rebalance();
  ASSERT_TRUE(AwaitLog("move complete", 5));
  swarm.Join({.hostname = "w4"});
  AwaitPass();
  RunPass();
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 4}, {"w2", 4}, {"w4", 4}}));
}

TEST_F(Passes, APassEndsOnAFreshListAndNotOnWhatItReadAtTheStart) {
  settings.poll_interval = 1h;
  PrepareOneMove();
  Leader().transport.drop_event = [] { return true; };
  ASSERT_TRUE(AwaitStep("web", "add"));
  swarm.Join({.hostname = "w4"});
  EXPECT_EQ(AwaitPass().exit_reason, "balanced");
  EXPECT_THAT(Plan().moves, IsEmpty());
}

TEST_F(Passes, APassThatMayMoveNothingSaysWhatBlockedIt) {
  DeployNine();
  for (const auto* node : {"w1", "w2", "w3"}) LabelNode(node, "swarmctl.rebalance", "false");
  swarm.Join({.hostname = "w4"});
  Begin();
  EXPECT_EQ(RunPass().exit_reason, "blocked");
  const auto skipped = Leader().Controller().CurrentStatus().skipped;
  ASSERT_THAT(skipped, testing::SizeIs(9));
  EXPECT_EQ(skipped[0].reason, "node_opted_out");
  EXPECT_THAT(skipped[0].advice, testing::HasSubstr("swarmctl.rebalance"));
}

TEST_F(Passes, APassThatKeepsATaskFromANodeWhereItFailedSaysSo) {
  PrepareOneMove();
  SetFate(Conduct::Fate::kRejected);
  AwaitPass();
  SetFate(Conduct::Fate::kRuns);
  EXPECT_EQ(RunPass().exit_reason, "blocked");
  EXPECT_THAT(Plan().moves, testing::SizeIs(1));
  EXPECT_THAT(Leader().Controller().CurrentStatus().skipped,
              ElementsAre(Field(&Status::Skip::reason, "failed_on_node")));
}

TEST_F(Passes, AnEvenClusterGetsNoAdviceToLoosenConstraints) {
  Deploy({Spec("web", 9),
          Spec("proxy", 3)
              .Set("TaskTemplate/Placement/Constraints", json::array{"node.role==manager"})});
  for (const std::string node : {"w1", "w2", "w3"}) {
    Deploy({Spec("on-" + node, 2).Constraint("node.hostname==" + node)});
  }
  Begin();
  EXPECT_EQ(RunPass().exit_reason, "balanced");
  EXPECT_THAT(Leader().Controller().CurrentStatus().skipped, IsEmpty());
}

// The parameter is how long after the lease's last renewal the failure begins.
class BriefEngineFailure : public Passes, public testing::WithParamInterface<int> {};

TEST_P(BriefEngineFailure, DoesNotEndAManualPass) {
  DeployOn("w1", {Spec("web", 3)});
  Begin();
  loop.RunFor(GetParam() * 1ms);
  FailEngineFor(1s);
  EXPECT_EQ(RunPass().exit_reason, "balanced");
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 1}, {"w2", 1}, {"w3", 1}}));
}

INSTANTIATE_TEST_SUITE_P(, BriefEngineFailure, testing::Values(0, 500, 990));

TEST_F(Passes, APassEndsOnceTheClusterHasBeenUnreadableForHalfAMinute) {
  Begin();
  Leader().transport.on_send = [](const ApiRequest& request) {
    return request.path == "/tasks" ? Mishap::kError : Mishap::kNone;
  };
  const auto pass = RunPass();
  EXPECT_EQ(pass.exit_reason, "engine_error");
  EXPECT_GE(pass.duration, 30s);
  EXPECT_LE(pass.duration, 45s);
}

TEST_F(Passes, ForceUpdateRestartsAllButWhatItMustSkip) {
  settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
  Deploy({Spec("small", 1), Spec("big", 3), Spec("agent").Global(), Spec("job").Job(),
          Spec("none", 0), Spec("shy", 2).Label("swarmctl.rebalance", "false")});
  Begin();
  EXPECT_EQ(RunPass().moved, 2);
  EXPECT_THAT(writes, ElementsAre(testing::HasSubstr("big"), testing::HasSubstr("small")));
  EXPECT_EQ(started, 4);
  EXPECT_TRUE(swarm.Converged());
}

TEST_F(Passes, ServicesThatAreUnsafeToMoveAreSkippedWithAReason) {
  DeployOn("w1", {Spec("db", 2).LocalVolume(), Spec("shard", 2).UsesSlot(), Spec("solo", 1),
                  Spec("shy", 2).Label("swarmctl.rebalance", "false"),
                  Spec("newer", 2).Label("swarmctl.move", R"({"v":99})")});
  Begin();
  EXPECT_EQ(RunPass().moved, 0);
  EXPECT_THAT(writes, IsEmpty());
  const auto skipped = [](const char* name) { return Field(&Status::Skip::service, name); };
  EXPECT_THAT(Leader().Controller().CurrentStatus().skipped,
              UnorderedElementsAre(skipped("db"), skipped("shard"), skipped("solo"), skipped("shy"),
                                   skipped("newer")));
  EXPECT_THAT(Notes(), ElementsAre("service newer is left alone: its label swarmctl.move has "
                                   "format 99, from a newer swarmctl"));
}

TEST_F(Passes, WithInterruptionAllowedASlotServiceMovesAndKeepsItsSlots) {
  settings.allow_interruption = true;
  DeployOn("w1", {Spec("shard", 3).UsesSlot()});
  Begin();
  EXPECT_EQ(RunPass().moved, 2);
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 1}, {"w2", 1}, {"w3", 1}}));
  EXPECT_EQ(lowest["shard"], 2);
  for (const auto& [serial, task] : swarm.Service("shard").tasks) EXPECT_LE(task.slot, 3);
}

TEST_F(Passes, ADryRunWritesNothing) {
  settings.dry_run = true;
  settings.trigger_on_join = true;
  DeployNine();
  Begin();
  swarm.Join({.hostname = "w4"});
  AwaitPass();
  loop.RunFor(1min);
  EXPECT_EQ(PassCount(), 1);
  EXPECT_THAT(writes, IsEmpty());
}

TEST_F(Passes, AReplacementThatFailsOrHangsIsAbandoned) {
  PrepareOneMove();
  for (const auto fate :
       {Conduct::Fate::kRejected, Conduct::Fate::kUnhealthy, Conduct::Fate::kHangs}) {
    SetFate(fate);
    EXPECT_EQ(AwaitPass().failed, 1);
    ExpectUndone();
    EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 3}}));
    // A new process does not know which nodes to avoid.
    Start();
    Leader().Controller().Rebalance();
  }
}

TEST_F(Passes, CancellingUndoesAMoveThatHangs) {
  PrepareOneMove();
  SetFate(Conduct::Fate::kHangs);
  ASSERT_TRUE(AwaitStep("web", "add"));
  loop.RunFor(1s);
  Leader().Controller().CancelRebalance();
  EXPECT_LT(AwaitPass().duration, settings.move_timeout / 2);
  ExpectUndone();
}

TEST_F(Passes, AShutdownLeavesNoMoveOpen) {
  PrepareOneMove();
  ASSERT_TRUE(AwaitStep("web", "mark"));
  bool done = false;
  Leader().Controller().Shutdown([&] { done = true; });
  EXPECT_THAT(Notes(), ElementsAre(testing::StartsWith("shutting down")));
  ASSERT_TRUE(loop.RunUntil([&] { return done; }, 1min));
  Leader().Crash();
  ExpectUndone();
}

TEST_F(Passes, TheStatusSaysWhatAPassWaitsFor) {
  PrepareOneMove();
  ASSERT_TRUE(AwaitStep("web", "add"));
  EXPECT_THAT(Notes(), IsEmpty());
  Start();
  Leader().Controller().Rebalance();
  loop.RunFor(200ms);
  EXPECT_THAT(Notes(), ElementsAre("the pass waits for services to settle: web"));
  const auto drain = Leader().Drain(CallerAt("w1"));
  loop.RunFor(200ms);
  EXPECT_THAT(Notes(), ElementsAre("the pass waits for a drain to end"));
  AwaitPass();
  EXPECT_THAT(Notes(), IsEmpty());
}

TEST_F(Passes, TheStatusSaysWhenOnlyTheOwnerCanEndAMove) {
  PrepareOneMove();
  ASSERT_TRUE(AwaitStep("web", "add"));
  SetFate(Conduct::Fate::kRejected);
  swarm.EditService("web", [](auto& spec) { FieldAt(spec, kImagePath) = "app:broken"; });
  loop.RunFor(1min);
  EXPECT_THAT(Notes(), ElementsAre(testing::HasSubstr("web stays open until its paused rollout")));
  SetFate(Conduct::Fate::kRuns);
  swarm.EditService("web", [](auto& spec) { FieldAt(spec, kImagePath) = "app:2"; });
  loop.RunFor(2min);
  EXPECT_THAT(Notes(), IsEmpty());
}

TEST_F(Passes, AnOwnersDeployAndScaleDuringAMoveSurvive) {
  PrepareOneMove();
  ASSERT_TRUE(AwaitStep("web", "add"));
  const EditSpec edit = [](json::object& spec) {
    FieldAt(spec, kImagePath) = "app:2";
    FieldAt(spec, kReplicasPath) = 6;
  };
  swarm.EditService("web", edit);
  edit(owners_);
  loop.RunFor(2min);
  EXPECT_EQ(swarm.Service("web").current->spec, owners_);
  EXPECT_EQ(swarm.Serving("web"), 6);
}

TEST_F(Passes, ARotatedCredentialCostsNoReplicaAndNoRestart) {
  DeployOn("w1", {Spec("web", 3)});
  swarm.EditService("web", [](json::object&) {}, {.credential = "new"});
  Begin();
  EXPECT_EQ(RunPass().moved, 2);
  EXPECT_EQ(started, 2);
  EXPECT_THAT(Interrupted(), IsEmpty());
}

// The parameters are the step, and whether Swarm's leader changes or only our process dies.
class CutShortMove : public Passes,
                     public testing::WithParamInterface<std::tuple<std::string, bool>> {};

TEST_P(CutShortMove, IsFinishedByTheNextLeaderWithoutWaitingForQuiescence) {
  const auto& [step, failover] = GetParam();
  PrepareOneMove();
  settings.boot_quiescence = 1h;
  ASSERT_TRUE(AwaitStep("web", step));
  failover ? Failover("m2") : Leader().Start();
  ExpectUndone();
  EXPECT_THAT(Leftovers(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, CutShortMove,
                         testing::Combine(testing::Values("add", "mark", "retire"),
                                          testing::Bool()));

}  // namespace
}  // namespace swarmctl::test
