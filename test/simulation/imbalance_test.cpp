// The trigger `imbalance`, by task counts and by the agents' figures; and `swarmctl move`.
#include "test/simulation/balancing.hpp"

namespace swarmctl::test {
namespace {

using testing::Contains, testing::Each, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty,
    testing::Pair, testing::SizeIs;

class Imbalance : public Balancing {
 protected:
  // w1 has two heavy tasks among its light ones, and w2 has one.
  void DeployHotWorker() {
    Deploy({Spec("light", 18)});
    DeployOn("w1", {Spec("heavy-a").StartFirst(), Spec("heavy-b").StartFirst()});
    DeployOn("w2", {Spec("heavy-c").StartFirst()});
    StartAgents();
  }
  std::string Move(const std::string& service, const std::string& node) {
    const auto answer =
        Ask({.command = state::Request::Command::kMove, .nodes = {node}, .service = service});
    return JsonView(answer)["problem"].String() + JsonView(answer)["error"].String();
  }
};

TEST_F(Imbalance, IsMendedOnceItHasLastedForTheDelayEvenAcrossAFailover) {
  DeployOn("w1", {Spec("web", 9)});
  Begin();
  loop.RunFor(6min);
  EXPECT_THAT(Notes(), Contains(HasSubstr("w1 has had too much since")));
  Failover("m2");
  loop.RunFor(3min + 30s);
  EXPECT_THAT(move_starts, IsEmpty());
  EXPECT_EQ(AwaitPass().trigger, "imbalance");
  EXPECT_LT(loop.WallNow() - move_starts.at(0), 2min);
  EXPECT_LT(move_starts.at(0) - ParseTimestamp(swarm.Service("web").created_at).value(), 11min);
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 3)));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Imbalance, LeavesAServiceAloneThatWasJustDeployed) {
  DeployOn("w1", {Spec("web", 9)});
  Begin();
  loop.RunFor(8min);
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, "Labels/release") = "2"; });
  loop.RunFor(9min);
  EXPECT_THAT(move_starts, IsEmpty());
  loop.RunFor(3min);
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 3)));
}

TEST_F(Imbalance, ASmallOneIsNotWorthARestart) {
  Deploy({Spec("web", 36)});
  DeployOn("w1", {Spec("more", 2)});
  Begin();
  loop.RunFor(15min);
  EXPECT_THAT(Plan().moves, SizeIs(1));
  EXPECT_THAT(move_starts, IsEmpty());
}

TEST_F(Imbalance, TheOneTaskThatCoolsTheNodeIsMoved) {
  DeployHotWorker();
  Begin();
  loop.RunFor(9min);
  ASSERT_THAT(Plan().moves, SizeIs(1));
  EXPECT_THAT(Plan().moves[0].service, HasSubstr("heavy"));
  loop.RunFor(25min);
  EXPECT_THAT(move_starts, SizeIs(1));
  EXPECT_THAT(swarm.Placement(), Each(Pair(testing::_, 7)));
}

TEST_F(Imbalance, ANewLeadersFirstPassWaitsForTheAgents) {
  DeployHotWorker();
  silent = {"w1", "w2", "w3", "w4"};
  Begin();
  swarm.Join({.hostname = "w4"});
  loop.RunFor(10s);
  silent.clear();
  EXPECT_GT(AwaitPass().moved, 0);
  EXPECT_THAT(Logs("no memory signal; falling back to phase 1"), IsEmpty());
}

TEST_F(Imbalance, ATaskThatHasNotGrownYetDrawsNoOthersAfterIt) {
  settings.imbalance_delay = 1min;
  use = [&](const SimService& service, const SimTask& task) {
    const double grown = std::min(Seconds(loop.Now() - task.changed) / 480, 1.0);
    return state::Use{(service.name.starts_with("heavy") ? 1200 * grown : 100) * kMiB};
  };
  DeployHotWorker();
  loop.RunFor(11min);
  Begin();
  loop.RunFor(20min);
  EXPECT_THAT(move_starts, SizeIs(1));
}

TEST_F(Imbalance, NoTaskGoesToANodeWhoseCpuIsSaturated) {
  DeployHotWorker();
  outside_tasks["w3"].cpus = 3.9;
  Begin();
  loop.RunFor(15min);
  EXPECT_EQ(swarm.Placement()["w3"], 6);
  outside_tasks["w3"].cpus = 1;
  loop.RunFor(15min);
  EXPECT_GT(swarm.Placement()["w3"], 6);
}

TEST_F(Imbalance, ANodeWhoseAgentHasStoppedIsNotTakenForEmpty) {
  Deploy({Spec("heavy", 9)});
  StartAgents();
  Begin();
  loop.RunFor(2min);
  silent = {"w3"};
  loop.RunFor(15min);
  EXPECT_THAT(move_starts, IsEmpty());
  for (const auto& node : Leader().Controller().CurrentStatus().nodes)
    EXPECT_EQ(node.memory_percent.has_value(), node.hostname == "w1" || node.hostname == "w2");
}

TEST_F(Imbalance, ANodeCannotReportOnAnotherNodesTasks) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  state::UsageReport report{{100 * kMiB}};
  for (const auto& [serial, task] : swarm.Service("web").tasks) report.containers[serial] = {kMiB};
  ASSERT_EQ(Leader().Controller().ReportUsage(CallerAt("w2"), report).index(), 0);
  loop.RunFor(40s);
  const auto usage = DecodeUsage(Configs(state::kUsageLabel), loop.WallNow());
  EXPECT_THAT(usage.nodes, ElementsAre(testing::Key(state::NodeId{swarm.Node("w2").id})));
  EXPECT_THAT(usage.services, IsEmpty());
}

TEST_F(Imbalance, AMoveByHandLeavesAnyNodeAndIsNotUndone) {
  DeployOn("w1", {Spec("api").StartFirst()});
  DeployOn("w2", {Spec("left", 3).Label("swarmctl.rebalance", "false")});
  DeployOn("w3", {Spec("right", 3).Label("swarmctl.rebalance", "false")});
  Begin();
  Pause(1min);
  EXPECT_EQ(Move("api", "w1"), "");
  loop.RunFor(15min);
  EXPECT_FALSE(swarm.Placement("api").contains("w1"));
  EXPECT_EQ(swarm.Node("w1").Availability(), "active");
  EXPECT_THAT(move_starts, SizeIs(1));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Imbalance, AMoveByHandExplainsARefusal) {
  DeployOn("w1", {Spec("db").LocalVolume(), Spec("one"),
                  Spec("pinned", 2).Constraint("node.hostname==w1")});
  Begin();
  EXPECT_THAT(Move("db", "w1"), HasSubstr("set SWARMCTL_IMAGE"));
  EXPECT_THAT(Move("one", "w1"), HasSubstr("(single_replica)"));
  EXPECT_THAT(Move("pinned", "w1"), HasSubstr("(placement_constraints)"));
  EXPECT_THAT(Move("pinned", "w2"), HasSubstr("has no task on"));
  EXPECT_THAT(Move("nothing", "w1"), HasSubstr("no service has the name"));
  EXPECT_THAT(move_starts, IsEmpty());
}

}  // namespace
}  // namespace swarmctl::test
