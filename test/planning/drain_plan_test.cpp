#include "planning/drain/drain_plan.hpp"

#include <gmock/gmock.h>

#include "planning/drain/obstacles.hpp"
#include "planning/drain/room.hpp"
#include "test/planning/sketch.hpp"
#include "test/support/random.hpp"

namespace swarmctl::planning {
namespace {

using test::kGiB;
using test::Sketch;
using testing::ElementsAre;
using testing::Field;

DrainPlan DrainOf(const Sketch& cluster, const std::set<state::NodeId>& leaving = {{"w1"}}) {
  return PlanDrain(cluster.Snap(), leaving, {});
}

auto OnlyRisk(const char* service, SkipReason reason) {
  return ElementsAre(testing::AllOf(Field(&Skip::service, service), Field(&Skip::reason, reason)));
}

void AddReserving(Sketch& cluster, const char* name, const std::vector<int>& counts,
                  std::int64_t gibibytes) {
  auto& service = cluster.Add(name, counts);
  service.reservation.memory_bytes = gibibytes * kGiB;
  service.starts_first = true;
}

TEST(DrainPlan, ChoosesAMethodForEachServiceAndAvoidsOtherLeavers) {
  Sketch cluster(3);
  cluster.Add("web", {2}).rebalance_label = false;
  cluster.Add("db", {1}).local_data = "volume";
  cluster.Add("single", {1});
  cluster.Add("pinned", {2}).needs.constraints = {"node.hostname!=w3"};
  const auto drain = DrainOf(cluster, {{"w1"}, {"w2"}});
  EXPECT_EQ(drain.steps.at({"web"}).method, DrainMethod::kOverlap);
  EXPECT_EQ(drain.steps.at({"db"}).method, DrainMethod::kKeep);
  EXPECT_EQ(drain.steps.at({"single"}).method, DrainMethod::kStopFirst);
  EXPECT_EQ(drain.steps.at({"pinned"}).method, DrainMethod::kLeaveToSwarm);
  EXPECT_THAT(drain.plan.nodes,
              ElementsAre(Field(&NodeChange::after, 0), Field(&NodeChange::after, 3)));
  EXPECT_FALSE(drain.safe);
}

state::Service& AddMounting(Sketch& cluster, const std::vector<int>& counts,
                            state::DataMounts mounts) {
  auto& service = cluster.Add("db", counts);
  service.mounts = std::move(mounts);
  service.local_data = Describe(service.mounts);
  return service;
}

std::vector<std::string> ObstaclesOf(const Sketch& cluster, const DrainOptions& options = {}) {
  const auto drain = PlanDrain(cluster.Snap(), {{"w1"}}, OperatorsPolicy(options, {}));
  return ObstaclesTo(drain, cluster.Snap(), {{"w1"}}, options);
}

TEST(DrainObstacles, AnAnonymousVolumeNeedsForceOrMoveAndIsNeverSaidToBeKept) {
  const state::DataMount anonymous{state::DataMount::Kind::kAnonymous, "/cache"};
  for (const bool named_too : {false, true}) {
    Sketch cluster(2);
    state::DataMounts mounts{anonymous};
    if (named_too) mounts.push_back({.name = "pg"});
    AddMounting(cluster, {1}, mounts);
    const auto step = DrainOf(cluster).steps.at({"db"});
    EXPECT_TRUE(FitsNowhere(step));
    EXPECT_EQ(step.method == DrainMethod::kKeep, named_too);
    EXPECT_THAT(ObstaclesOf(cluster),
                ElementsAre(testing::HasSubstr("loses its anonymous volume")));
    EXPECT_THAT(ObstaclesOf(cluster, {.purpose = {.force = true}}), ElementsAre());
    EXPECT_THAT(ObstaclesOf(cluster, {.local_data = state::LocalData::kMove}), ElementsAre());
  }
}

TEST(DrainObstacles, AGlobalServicesAnonymousVolumeCountsUnlessItsNodeIsRetired) {
  Sketch cluster(2);
  AddMounting(cluster, {1, 1}, {{state::DataMount::Kind::kAnonymous, "/data"}}).mode =
      state::Mode::kGlobal;
  cluster.services[0].replicas = 0;
  EXPECT_THAT(ObstaclesOf(cluster), ElementsAre(testing::HasSubstr("anonymous_volume")));
  EXPECT_THAT(ObstaclesOf(cluster, {.purpose = {.force = true}}), ElementsAre());
  EXPECT_THAT(ObstaclesOf(cluster, {.purpose = {DrainPurpose::Kind::kRetire}}), ElementsAre());
}

TEST(DrainObstacles, ForceDoesNotPartAServiceThatCannotBePinnedFromItsData) {
  Sketch cluster(3);
  AddMounting(cluster, {2, 1}, {{.name = "pg"}});
  for (const bool force : {false, true}) {
    EXPECT_THAT(ObstaclesOf(cluster, {.purpose = {.force = force}}),
                ElementsAre(testing::HasSubstr("cannot_keep")));
  }
  EXPECT_THAT(ObstaclesOf(cluster, {.local_data = state::LocalData::kMove}), ElementsAre());
}

TEST(DrainObstacles, AServiceTiedToItsNodeWaitsOnlyIfItHasData) {
  Sketch cluster(2);
  cluster.nodes[0].labels["db"] = "1";
  AddMounting(cluster, {1}, {{.name = "pg"}}).needs.constraints = {"node.labels.db==1"};
  EXPECT_THAT(ObstaclesOf(cluster), ElementsAre());
  EXPECT_THAT(ObstaclesOf(cluster, {.local_data = state::LocalData::kMove}), ElementsAre());
  cluster.Add("proxy", {1}).needs.constraints = {"node.labels.db==1"};
  EXPECT_THAT(ObstaclesOf(cluster), ElementsAre(testing::StartsWith("proxy would have nowhere")));
}

TEST(DrainPlan, AdviceToOverlapSaysWhenTheImageCannotBeSeen) {
  for (const bool seen : {true, false}) {
    Sketch cluster(2);
    cluster.Add("redis", {1}).image_seen = seen;
    const auto advice = DrainOf(cluster).plan.skipped.at(0).advice;
    EXPECT_THAT(advice, testing::HasSubstr("swarmctl.overlap=true"));
    EXPECT_EQ(advice.find("cannot see its image") == std::string::npos, seen);
  }
}

TEST(DrainPlan, NamesARunningRolloutAsARiskAndStillMeansToOverlap) {
  Sketch cluster(2);
  cluster.Add("calm", {2});
  cluster.Add("rolling", {2}).rollout = state::Rollout::kRunning;
  const auto drain = DrainOf(cluster);
  EXPECT_EQ(drain.steps.at({"rolling"}).method, DrainMethod::kOverlap);
  EXPECT_THAT(drain.plan.skipped, OnlyRisk("rolling", SkipReason::kRolloutInProgress));
}

TEST(DrainPlan, APausedRolloutIsAnInterruptionEvenUnderAnOpenMove) {
  Sketch cluster(2);
  auto& service = cluster.Add("web", {2});
  service.rollout = state::Rollout::kPaused;
  service.move = std::make_shared<state::OpenMove>(state::OpenMove{{.owner_wrote = true}});
  const auto plan = DrainOf(cluster).plan;
  EXPECT_THAT(plan.skipped, OnlyRisk("web", SkipReason::kRolloutPaused));
  EXPECT_TRUE(plan.moves.at(0).stop_first);
}

TEST(DrainPlan, EveryKindOfRoomIsCountedForEveryTask) {
  const std::vector<std::pair<void (*)(state::Service&), SkipReason>> cases{
      {[](auto& service) { service.reservation.memory_bytes = 5 * kGiB; }, SkipReason::kNoCapacity},
      {[](auto& service) { service.host_ports = {"80/tcp"}; }, SkipReason::kHostPort},
      {[](auto& service) { service.most_per_node = 1; }, SkipReason::kReplicaCap}};
  for (const auto& [limit, reason] : cases) {
    Sketch cluster(3);
    limit(cluster.Add("web", {1, 1}));
    EXPECT_TRUE(DrainOf(cluster).safe) << Name(reason);
    const auto both = DrainOf(cluster, {{"w1"}, {"w2"}});
    EXPECT_THAT(both.plan.skipped, OnlyRisk("web", reason));
    EXPECT_THAT(both.plan.moves, ElementsAre(Field(&Move::to, state::NodeId{"w3"}),
                                             Field(&Move::to, state::NodeId())));
  }
}

TEST(DrainPlan, AFitThatDependsOnSwarmsOrderIsNotSafe) {
  Sketch cluster(3);
  AddReserving(cluster, "ballast", {0, 0, 1}, 6);
  AddReserving(cluster, "large", {1}, 7);
  EXPECT_TRUE(DrainOf(cluster).safe);
  // In name order both fit. But if this one is placed first, and on w2, the large one does not.
  AddReserving(cluster, "small", {1}, 2);
  const auto drain = DrainOf(cluster);
  EXPECT_THAT(drain.plan.moves, testing::Each(Field(&Move::stop_first, false)));
  EXPECT_THAT(drain.plan.skipped, OnlyRisk("large", SkipReason::kNoCapacity));
  EXPECT_FALSE(drain.safe);
}

TEST(DrainPlan, ManySmallTasksAreSafeOnManyRoomyNodes) {
  Sketch cluster(12);
  for (int i = 0; i < 16; ++i)
    AddReserving(cluster, std::to_string(i).c_str(), {i % 2, 1 - i % 2}, 1);
  cluster.services[0].host_ports = {"80/tcp"};
  EXPECT_TRUE(DrainOf(cluster, {{"w1"}, {"w2"}}).safe);
}

// Whether some order of placing the tasks, each on any node with room, leaves one of `service` out.
bool CanBeLeftOut(SchedulerModel& model, std::vector<Demand>& demands, ServiceIndex service) {
  for (auto& demand : demands) {
    if (demand.tasks == 0) continue;
    if (demand.service == service && model.WhyNoRoom(service)) return true;
    for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
      if (model.Obstacle(demand.service, node)) continue;
      model.Add(demand.service, node, 1);
      --demand.tasks;
      const bool found = CanBeLeftOut(model, demands, service);
      ++demand.tasks;
      model.Add(demand.service, node, -1);
      if (found) return true;
    }
  }
  return false;
}

TEST(SureToFit, IsNeverRefutedByTryingEveryOrder) {
  test::Random random(1);
  int sure_ones = 0;
  for (int trial = 0; trial < 400; ++trial) {
    Sketch cluster(random.Between(1, 3));
    for (auto& node : cluster.nodes)
      node.capacity = {random.Between(2, 8) * kGiB, random.Between(2, 8)};
    std::vector<Demand> demands;
    for (ServiceIndex index = 0; index < 3; ++index) {
      auto& service = cluster.Add(std::to_string(index), {});
      service.reservation = {random.Between(0, 3) * kGiB, random.Between(0, 2)};
      if (random.Percent(25)) service.host_ports = {"80/tcp"};
      if (random.Percent(25)) service.most_per_node = 1;
      if (random.Percent(25)) service.needs.constraints = {"node.hostname!=w1"};
      demands.push_back({index, random.Between(1, index == 0 ? 1 : 2)});
    }
    const auto snapshot = cluster.Snap();
    SchedulerModel model(snapshot);
    const auto sure = SureToFit(model, demands);
    for (ServiceIndex index = 0; index < 3; ++index) {
      sure_ones += sure[index] ? 1 : 0;
      EXPECT_FALSE(sure[index] && CanBeLeftOut(model, demands, index)) << "trial " << trial;
    }
  }
  EXPECT_GT(sure_ones, 300);
}

TEST(PlanEachDrain, GivesWhatPlanDrainGivesForEachNode) {
  test::Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    Sketch cluster(4);
    if (random.Percent(20)) random.Pick(cluster.nodes).state = state::NodeState::kUnknown;
    if (random.Percent(40)) {
      auto& paused = random.Pick(cluster.nodes);
      paused.availability = state::Availability::kPause;
      if (random.Percent(50)) paused.records.drain.emplace();
    }
    for (int index = 0; index < 4; ++index) {
      auto& service =
          cluster.Add(std::to_string(index),
                      {random.Between(0, 2), random.Between(0, 1), random.Between(0, 1), 1});
      service.reservation.memory_bytes = random.Between(0, 2) * kGiB;
      if (random.Percent(20)) service.host_ports = {"80/tcp"};
      if (random.Percent(20)) {
        service.local_data = "volume";
        service.local_data_label = state::LocalData::kKeep;
      } else if (service.replicas > 1 && random.Percent(30)) {
        service.move = std::make_shared<state::OpenMove>();
        --service.replicas;
      }
    }
    const std::vector<state::NodeId> nodes{{"w1"}, {"w2"}, {"w3"}, {"w4"}, {"w1"}};
    std::vector<state::NodeId> visited;
    PlanEachDrain(cluster.Snap(), nodes, {}, [&](const auto& node, const DrainPlan& drain) {
      visited.push_back(node);
      auto alone = DrainOf(cluster, {node}).plan;
      alone.nodes.clear();
      EXPECT_EQ(drain.plan, alone) << "trial " << trial;
    });
    EXPECT_EQ(visited, nodes);
  }
}

TEST(DrainPlan, AnExactFitIsSafe) {
  Sketch cluster(4);
  AddReserving(cluster, "a", {1, 1}, 4);
  AddReserving(cluster, "b", {1, 1}, 4);
  EXPECT_TRUE(DrainOf(cluster, {{"w1"}, {"w2"}}).safe);
}

TEST(DrainPlan, AReplacementThatIsPlacedAlreadyNeedsNoRoomAgain) {
  Sketch cluster(2);
  AddReserving(cluster, "web", {1, 1}, 5);
  cluster.services[0].replicas = 1;
  cluster.services[0].move = std::make_shared<state::OpenMove>();
  const auto drain = DrainOf(cluster);
  EXPECT_EQ(drain.steps.at({"web"}).method, DrainMethod::kOverlap);
  EXPECT_TRUE(drain.safe);
}

TEST(DrainPlan, ADegradedServiceAndSwarmsOwnStrategyAreNotSafe) {
  Sketch cluster(2);
  cluster.Add("web", {2, 1});
  EXPECT_FALSE(PlanDrain(cluster.Snap(), {{"w1"}}, {DrainStrategy::kSwarm}).safe);
  cluster.tasks.back().state = state::TaskState::kStarting;
  EXPECT_THAT(DrainOf(cluster).plan.skipped, OnlyRisk("web", SkipReason::kDegraded));
}

TEST(SureToFit, IsNeverWrongWhenTasksReserveBothMemoryAndCpu) {
  int sure = 0;
  int left_out = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    test::Random random(seed);
    test::Sketch cluster(3);
    for (auto& node : cluster.nodes) node.capacity = {random.Between(2, 6), random.Between(2, 6)};
    std::vector<Demand> demands;
    for (ServiceIndex service = 0; service < 3; ++service) {
      cluster.Add(std::to_string(service), {}).reservation = {random.Between(0, 3),
                                                              random.Between(0, 3)};
      demands.push_back({service, service == 0 ? 2 : 1});
    }
    const auto snapshot = cluster.Snap();
    SchedulerModel model(snapshot);
    const auto verdicts = SureToFit(model, demands);
    for (ServiceIndex service = 0; service < 3; ++service) {
      const bool can = CanBeLeftOut(model, demands, service);
      EXPECT_FALSE(can && verdicts[service]) << "seed " << seed;
      sure += verdicts[service] ? 1 : 0;
      left_out += can ? 1 : 0;
    }
  }
  EXPECT_GT(sure, 200);
  EXPECT_GT(left_out, 50);
}

}  // namespace
}  // namespace swarmctl::planning
