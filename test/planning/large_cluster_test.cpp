// The planners' indexes, on clusters that are wider than one word of a NodeBits. Each is compared
// with the plain way to the same answer.
#include <gmock/gmock.h>

#include "planning/model/keeping.hpp"
#include "planning/model/scheduler_model.hpp"
#include "test/planning/sketch.hpp"
#include "test/support/random.hpp"

namespace swarmctl::planning {
namespace {

constexpr int kManyNodes = 150;

test::Sketch VariedCluster(test::Random& random) {
  test::Sketch cluster(kManyNodes);
  const std::vector<std::string> zones{"a", "A", "b", "c"};
  for (auto& node : cluster.nodes) {
    if (random.Percent(90)) node.labels["zone"] = random.Pick(zones);
    if (random.Percent(1)) node.labels["gpu"] = "yes";
    if (random.Percent(5)) node.role = state::Role::kManager;
    if (random.Percent(10)) node.availability = state::Availability::kPause;
    node.os = random.Percent(90) ? "linux" : "windows";
    node.address = "10.0." + std::to_string(random.Between(0, 1)) + ".1";
  }
  const std::vector<std::string> constraints{
      "node.labels.zone==a",  "node.labels.zone != B",   "node.labels.gpu==yes",
      "node.labels.gpu!=yes", "node.labels.none==x",     "node.role==worker",
      "NODE.HOSTNAME==W70",   "node.hostname!=w129",     "node.ip==10.0.1.0/24",
      "node.colour!=red",     "node.platform.os==linux", "does not parse"};
  for (int number = 0; number < 30; ++number) {
    std::vector<int> counts(kManyNodes);
    const int share = random.Percent(20) ? 99 : 5;
    for (auto& count : counts) count = random.Percent(share) ? random.Between(1, 2) : 0;
    auto& service = cluster.Add(std::to_string(number), counts);
    while (random.Percent(55)) service.needs.constraints.push_back(random.Pick(constraints));
    if (random.Percent(20)) service.needs.platforms = {{.os = "linux"}};
    if (random.Percent(20)) service.most_per_node = 2;
    if (random.Percent(20)) service.reservation.memory_bytes = 2 * test::kGiB;
  }
  return cluster;
}

std::vector<NodeIndex> BestOfEveryNode(const SchedulerModel& model, ServiceIndex service) {
  std::map<std::pair<int, std::int64_t>, std::vector<NodeIndex>> by_rank;
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    if (!model.Obstacle(service, node))
      by_rank[{model.CountOn(service, node), model.ReplicatedOn(node)}].push_back(node);
  }
  return by_rank.empty() ? std::vector<NodeIndex>() : by_rank.begin()->second;
}

TEST(LargeCluster, LookingConstraintsUpGivesWhatTestingEachNodeGives) {
  test::Random random(1);
  for (int trial = 0; trial < 10; ++trial) {
    const auto cluster = VariedCluster(random).Snap();
    const state::Store store(cluster);
    const SchedulerModel model(cluster);
    for (ServiceIndex service = 0; service < model.ServiceCount(); ++service) {
      const auto& spec = model.ServiceAt(service);
      SCOPED_TRACE(testing::PrintToString(spec.needs.constraints));
      const NodeFilter filter(spec.needs);
      for (NodeIndex node = 0; node < model.NodeCount(); ++node)
        ASSERT_EQ(model.Accepts(service, node), filter.Accepts(model.NodeAt(node)));
      ASSERT_EQ(TiedToItsNodes(spec, model.Finder()), TiedToItsNodes(spec, store));
    }
  }
}

TEST(LargeCluster, TheCandidatesStayTheBestOfEveryNodeAsTasksMove) {
  test::Random random(2);
  const auto cluster = VariedCluster(random).Snap();
  SchedulerModel model(cluster);
  for (int step = 0; step < 1000; ++step) {
    const auto service = random.Between<ServiceIndex>(0, model.ServiceCount() - 1);
    const auto node = random.Between<NodeIndex>(0, kManyNodes - 1);
    random.Percent(20) ? model.Close(node) : model.Reopen(node);
    if (model.CountOn(service, node) > 0) model.Add(service, node, -1);
    ASSERT_THAT(model.ServicesOn(node),
                testing::Contains(service).Times(model.CountOn(service, node) > 0 ? 1 : 0));

    auto best = BestOfEveryNode(model, service);
    ASSERT_EQ(model.Candidates(service), best) << "step " << step;
    best.resize(std::min<std::size_t>(best.size(), 2));
    ASSERT_EQ(model.Candidates(service, {}, 2), best) << "step " << step;
    if (!best.empty()) model.Add(service, best.back(), 1);
  }
}

TEST(LargeCluster, SteeringFailsIfItCannotExcludeEveryAvoidedNodeThatWouldWin) {
  test::Sketch cluster(kManyNodes);
  cluster.Add("web", {});
  const auto snapshot = cluster.Snap();
  SchedulerModel model(snapshot);
  NodeBits avoided(kManyNodes);
  for (NodeIndex node = 80; node < 144; ++node) avoided.Insert(node);
  const auto edits = model.SteerAround(0, avoided);
  ASSERT_TRUE(edits);
  EXPECT_EQ(edits->excluded.size(), 64);

  avoided.Insert(144);
  EXPECT_FALSE(model.SteerAround(0, avoided));
  model.Close(144);
  EXPECT_TRUE(model.SteerAround(0, avoided));
}

}  // namespace
}  // namespace swarmctl::planning
