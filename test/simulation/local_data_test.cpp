// Services whose data is on the node that is drained.
#include "planning/model/keeping.hpp"
#include "test/simulation/scenario.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

using reconcilers::DrainStatus;
using state::LocalData;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Keeping : public Scenario {
 protected:
  reconcilers::DrainReport Drain(std::string node, std::optional<LocalData> choice) {
    const auto drain = Leader().Drain(reconcilers::Named{std::move(node)}, {.local_data = choice});
    return std::get<reconcilers::DrainReport>(Await(drain).answer.value());
  }
  void Reboot(const char* node) {
    swarm.Kill(node);
    loop.RunFor(10min);
    swarm.Revive(node);
    loop.RunFor(5s);
    Await(Leader().Undrain(reconcilers::Named{node}));
    loop.RunFor(1min);
  }
};

TEST_F(Keeping, ADatabaseWaitsForItsNodeThroughARebootAndAFailover) {
  DeployOn("w1", {Spec("db").LocalVolume(),
                  Spec("cache").LocalVolume().Label("swarmctl.local-data", "move")});
  const auto before = swarm.Service("db").current->spec;
  Begin();
  const auto report = Drain("w1", LocalData::kKeep);
  EXPECT_EQ(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.kept, ElementsAre(Field(&planning::Kept::service, "db")));
  EXPECT_EQ(report.moved, 1);
  Failover("m2");
  loop.RunFor(1min);
  EXPECT_THAT(Leader().Controller().CurrentStatus().kept, SizeIs(1));
  EXPECT_THAT(Drain("w1", std::nullopt).kept, SizeIs(1));
  EXPECT_EQ(swarm.Serving("db"), 0);
  Reboot("w1");
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}}));
  EXPECT_EQ(swarm.Service("db").current->spec, before);
  EXPECT_EQ(started, 2);
  EXPECT_THAT(Harms(), Not(Contains("data_left")));
}

TEST_F(Keeping, TheLabelDecidesBeforeTheRequest) {
  DeployOn("w1", {Spec("db").LocalVolume().Label("swarmctl.local-data", "keep"),
                  Spec("tmp").LocalVolume().Label("swarmctl.local-data", "move")});
  Begin();
  EXPECT_THAT(Drain("w1", LocalData::kMove).kept,
              ElementsAre(Field(&planning::Kept::service, "db")));
  EXPECT_EQ(swarm.Serving("tmp"), 1);
  EXPECT_THAT(Harms(), Not(Contains("data_left")));
  Reboot("w1");
}

// A write makes us take the waiting replica off for a moment, to have Swarm make its task anew.
TEST_F(Keeping, AScaleToTheCountThatWeHoldOutlastsTheOwnersNextWrite) {
  const auto set = [&](std::string_view path, json::value value) {
    swarm.EditService("db", [&](json::object& spec) { FieldAt(spec, path) = value; });
  };
  DeployOn("w1", {Spec("db").LocalVolume()});
  Begin();
  Drain("w1", LocalData::kKeep);
  set("Labels/release", "2");
  ASSERT_TRUE(loop.RunUntil([&] { return swarm.Service("db").current->replicas == 0; }));
  set(kReplicasPath, 0);
  loop.RunFor(1min);
  set("Labels/release", "3");
  Reboot("w1");
  EXPECT_EQ(swarm.Service("db").current->replicas, 0);
  set(kReplicasPath, 1);
}

TEST_F(Keeping, ANodeThatAnUpdateHasOnlyChosenIsNoHome) {
  DeployOn("w1", {Spec("db").LocalVolume().StartFirst()});
  Begin();
  auto store = ReadStore(swarm);
  auto workload = *store.Find(state::ServiceId{swarm.Service("db").id});
  auto next = workload.tasks.at(0);
  next.node = {swarm.Node("w2").id};
  next.state = state::TaskState::kAssigned;
  workload.tasks.push_back(next);
  EXPECT_EQ(planning::PinFor(workload, {}).value().pinned.text, swarm.Node("w1").id);
}

TEST_F(Keeping, WithNoChoiceItStays) {
  DeployOn("w1", {Spec("db").LocalVolume().Label("swarmctl.overlap", "true")});
  Begin();
  EXPECT_THAT(Drain("w1", std::nullopt).kept, SizeIs(1));
  Reboot("w1");
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}}));
  EXPECT_THAT(Harms(), Not(Contains("data_left")));
}

TEST_F(Keeping, AnOperatorReleasesItByDrainingAgainWithMove) {
  DeployOn("w1", {Spec("db").LocalVolume()});
  Begin();
  Drain("w1", LocalData::kKeep);
  loop.RunFor(1h);
  const auto report = Drain("w1", LocalData::kMove);
  EXPECT_EQ(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.kept, IsEmpty());
  EXPECT_EQ(swarm.Serving("db"), 1);
  EXPECT_THAT(Harms(), Contains("data_left"));
}

TEST_F(Keeping, SeveralReplicasStayOnTheirNodes) {
  swarm.SetAvailability("w3", "pause");
  Deploy({Spec("db", 2).LocalVolume()});
  swarm.SetAvailability("w3", "active");
  Begin();
  EXPECT_THAT(Drain("w1", LocalData::kKeep).kept, SizeIs(1));
  loop.RunFor(1min);
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w2", 1}}));
  Reboot("w1");
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}, {"w2", 1}}));
  EXPECT_EQ(started, 1);
}

TEST_F(Keeping, ItHoldsUnderTheSwarmStrategyAndThroughAnUpdateAndARollback) {
  settings.drain_strategy = planning::DrainStrategy::kSwarm;
  DeployOn("w1", {Spec("db").LocalVolume()});
  Begin();
  Drain("w1", LocalData::kKeep);
  swarm.EditService("db", [](json::object& spec) { FieldAt(spec, kImagePath) = "app:2"; });
  loop.RunFor(1min);
  swarm.Rollback("db");
  loop.RunFor(1min);
  EXPECT_EQ(started, 0);
  Reboot("w1");
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}}));
}

TEST_F(Keeping, ADeployThatDropsThePinIsReported) {
  DeployOn("w1", {Spec("db").LocalVolume()});
  Begin();
  Drain("w1", LocalData::kKeep);
  swarm.EditService("db", [](json::object& spec) { spec = Spec("db").LocalVolume(); });
  loop.RunFor(1min);
  EXPECT_THAT(Harms(), Contains("data_left"));
}

TEST_F(Keeping, AnEngineUpgradeMeanwhileDoesNotSendItElsewhere) {
  swarm.Upgrade("m1", "20.10.24");
  DeployOn("w1", {Spec("db").LocalVolume()});
  Begin();
  Drain("w1", LocalData::kKeep);
  swarm.Upgrade("m1", "28.5.2");
  Reboot("w1");
  loop.RunFor(1min);
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}}));
}

TEST_F(Keeping, ADrainThatFindsNoRoomStillSaysThatDataMayBeLeftAndCountsNoMove) {
  Behave("web", {.stop = 1h});
  DeployOn("w1", {Spec("db").LocalVolume(), Spec("web", 1).StopGrace(1min)});
  Behave("web", {});
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, kReplicasPath) = 3; });
  for (const auto* node : {"w2", "w3"}) swarm.SetAvailability(node, "pause");
  loop.RunFor(1min);
  ASSERT_EQ(swarm.Placement("web"), (Counts{{"w1", 3}}));
  Begin();
  const auto report = DrainItself("w1", {.timeout = 10s, .local_data = LocalData::kMove});
  EXPECT_EQ(report.status, reconcilers::DrainStatus::kTimedOut);
  EXPECT_EQ(report.moved, 0);
  EXPECT_THAT(Harms(), testing::Contains("data_left"));
  swarm.SetAvailability("w2", "active");
  loop.RunFor(5min);
}

TEST_F(Keeping, DataIsNotSaidToBeLeftWhenOnlyItsNodeHasTheLabelThatItNeeds) {
  const auto label = [&](const char* node) {
    swarm.EditNode(node, [](json::object& spec) { spec["Labels"] = json::object{{"db", "1"}}; });
  };
  label("w1");
  DeployOn("w1", {Spec("db").LocalVolume().Constraint("node.labels.db==1")});
  Begin();
  EXPECT_TRUE(Plan({"w1"}).local_data.at(0).kept);
  EXPECT_THAT(Drain("w1", LocalData::kMove).kept, SizeIs(1));
  EXPECT_THAT(Harms(), Not(Contains("data_left")));
  Reboot("w1");
  EXPECT_EQ(swarm.Placement("db"), (Counts{{"w1", 1}}));

  label("w2");
  loop.RunFor(5s);
  EXPECT_FALSE(Plan({"w1"}, {.local_data = LocalData::kMove}).local_data.at(0).kept);
  Drain("w1", LocalData::kMove);
  EXPECT_THAT(Harms(), Contains("data_left"));
}

}  // namespace
}  // namespace swarmctl::test
