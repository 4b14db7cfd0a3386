// `docker service rollback` after our own writes.
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Rollbacks : public Scenario {
 protected:
  void DeployTwoReleases(const Spec& spec = Spec("web", 4)) {
    DeployOn("w1", {spec});
    for (const auto* node : {"w2", "w3"}) swarm.SetAvailability(node, "pause");
    Release("app:2");
    for (const auto* node : {"w2", "w3"}) swarm.SetAvailability(node, "active");
  }
  void Release(const char* image) {
    swarm.EditService("web", [&](json::object& spec) { FieldAt(spec, kImagePath) = image; });
    loop.RunFor(1min);
  }
  // The images that serve afterwards.
  std::set<std::string> RollBack() {
    swarm.Rollback("web");
    loop.RunFor(1min);
    std::set<std::string> images;
    for (const auto& [serial, task] : swarm.Service("web").tasks) {
      if (task.Serving()) images.insert(task.revision->Task()["ContainerSpec"]["Image"].String());
    }
    return images;
  }
};

TEST_F(Rollbacks, ReturnToTheReleaseBeforeAfterPassesAndDrainsAndThenToTheLaterOne) {
  DeployTwoReleases(Spec("web", 4).Append("TaskTemplate/ContainerSpec/Env", "KEY=hunter2"));
  Begin();
  EXPECT_EQ(RunPass().moved, 2);
  DrainItself("w1");
  DrainItself("w2");
  const auto& web = swarm.Service("web");
  EXPECT_THAT(ToJsonText(web.previous->View()["Labels"].Copy()), Not(HasSubstr("hunter2")));
  EXPECT_THAT(Configs(state::kRollbackLabel), SizeIs(1));
  EXPECT_THAT(RollBack(), ElementsAre("app:1"));
  EXPECT_THAT(RollBack(), ElementsAre("app:2"));
}

TEST_F(Rollbacks, SurviveAForceUpdate) {
  settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
  settings.move_timeout = 2min;
  DeployTwoReleases();
  Begin();
  EXPECT_EQ(RunPass().moved, 1);
  EXPECT_THAT(Leftovers(), IsEmpty());
  EXPECT_THAT(RollBack(), ElementsAre("app:1"));
}

TEST_F(Rollbacks, AreNotSetOffByAForceUpdateThatSwarmRollsBack) {
  settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
  DeployTwoReleases(Spec("web", 4).StartFirst().Set("UpdateConfig/FailureAction", "rollback"));
  Begin();
  swarm.SetConduct([](const SimService&, const SimTask& task) {
    const bool forced = task.revision->Task()["ForceUpdate"].Integer() > 0;
    return Conduct{forced ? Conduct::Fate::kUnhealthy : Conduct::Fate::kRuns};
  });
  EXPECT_EQ(RunPass().failed, 1);
  loop.RunFor(1min);
  EXPECT_THAT(Logs("rolling back to the saved release"), IsEmpty());
  EXPECT_THAT(RollBack(), ElementsAre("app:1"));
}

TEST_F(Rollbacks, FollowTheRollbackConfig) {
  DeployTwoReleases(Spec("web", 4).Set("RollbackConfig/Order", "start-first"));
  Begin();
  RunPass();
  EXPECT_THAT(RollBack(), ElementsAre("app:1"));
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_FALSE(swarm.Service("web").current->View()["UpdateConfig"]);
}

TEST_F(Rollbacks, GiveTheUpdateConfigBackAroundAnOwnersEditOfIt) {
  DeployTwoReleases(Spec("web", 4)
                        .Set("UpdateConfig/Order", "start-first")
                        .Set("RollbackConfig/Order", "stop-first"));
  Begin();
  RunPass();
  const auto policy = [&] { return swarm.Service("web").current->View()["UpdateConfig"]; };
  swarm.Rollback("web");
  ASSERT_TRUE(loop.RunUntil([&] { return policy()["Order"].Text() == "stop-first"; }, 1min));
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, "UpdateConfig/Delay") = 7; });
  loop.RunFor(2min);
  EXPECT_EQ(policy()["Order"].Text(), "start-first");
  EXPECT_EQ(policy()["Delay"].Integer(), 7);
}

TEST_F(Rollbacks, TheSavedSpecGoesWithTheNextDeployOrWithTheService) {
  DeployTwoReleases();
  Begin();
  RunPass();
  Release("app:3");
  EXPECT_THAT(Configs(state::kRollbackLabel), IsEmpty());
  DrainItself("w1");
  EXPECT_THAT(Configs(state::kRollbackLabel), SizeIs(1));
  swarm.RemoveService("web");
  loop.RunFor(1min);
  EXPECT_THAT(Configs(state::kRollbackLabel), IsEmpty());
}

TEST_F(Rollbacks, ACopyThatBelongsToAStackIsNotRestoredAndThatIsSaid) {
  DeployTwoReleases();
  Begin();
  RunPass();
  auto copy = swarm.State().configs.at(Configs(state::kRollbackLabel).at(0).name).spec;
  ObjectAt(copy, "Labels")["com.docker.stack.namespace"] = "shop";
  swarm.PutConfig(copy);
  EXPECT_THAT(RollBack(), ElementsAre("app:2"));
  EXPECT_THAT(Harms(), ElementsAre("rollback_lost"));
}

TEST_F(Rollbacks, IfNothingCanBeSavedAPassLeavesTheServiceAloneAndADrainSaysSo) {
  DeployTwoReleases();
  Begin();
  Leader().transport.on_send = [](const ApiRequest& request) {
    return request.path == "/configs/create" ? Mishap::kError : Mishap::kNone;
  };
  EXPECT_EQ(RunPass().moved, 0);
  EXPECT_THAT(writes, IsEmpty());
  EXPECT_THAT(DrainItself("w1").warnings, ElementsAre(HasSubstr("cannot be rolled back")));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Rollbacks, APassDoesNotWriteJustAfterADeploy) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, "Labels/release") = "2"; });
  Leader().Controller().Rebalance();
  loop.RunFor(9s);
  EXPECT_THAT(writes, IsEmpty());
  EXPECT_EQ(AwaitPass().moved, 1);
}

class KilledAtAWrite : public Rollbacks, public testing::WithParamInterface<std::size_t> {};

TEST_P(KilledAtAWrite, TheRollbackSurvives) {
  DeployTwoReleases();
  Begin();
  const auto drain = Leader().Drain(CallerAt("w1"));
  ASSERT_TRUE(loop.RunUntil([&] { return writes.size() >= GetParam(); }, 1min));
  Leader().Crash();
  Leader().Start();
  loop.RunFor(2min);
  EXPECT_FALSE(swarm.Placement().contains("w1"));
  EXPECT_THAT(RollBack(), ElementsAre("app:1"));
}

INSTANTIATE_TEST_SUITE_P(, KilledAtAWrite, testing::Range<std::size_t>(1, 10));

}  // namespace
}  // namespace swarmctl::test
