#include "planning/removal/shrink.hpp"

#include <gmock/gmock.h>

#include "planning/drain/drain_plan.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

TEST(PlanShrink, ALargeClusterKeepsRoomInEachZoneAndItsData) {
  test::Sketch cluster(40);
  std::vector<int> odd(40);
  std::vector<int> even(40);
  for (int n = 0; n < 40; ++n) {
    cluster.nodes[n].labels["zone"] = n % 2 == 0 ? "a" : "b";
    (n % 2 == 0 ? even : odd)[n] = 1;
  }
  for (const auto& [zone, counts] : {std::pair("a", even), std::pair("b", odd)}) {
    auto& service = cluster.Add(zone, counts);
    service.needs.constraints = {std::string("node.labels.zone==") + zone};
    service.reservation.memory_bytes = 2 * test::kGiB;
  }
  auto& db = cluster.Add("db", {1});
  db.local_data = "volume";
  db.reservation.memory_bytes = test::kGiB;
  cluster.nodes[0].capacity.memory_bytes += test::kGiB;
  const auto plan = PlanShrink(cluster.Snap(), {});
  // Twenty tasks of a zone need five of its workers.
  EXPECT_THAT(plan.removable, testing::SizeIs(30));
  EXPECT_TRUE(PlanDrain(cluster.Snap(), {plan.removable.begin(), plan.removable.end()}, {}).safe);
  EXPECT_EQ(plan.after.workers, 10);
  EXPECT_EQ(plan.after.memory_bytes, 0);
  EXPECT_EQ(plan.candidates.back().node.text, "w1");
  for (const auto& one : plan.candidates)
    EXPECT_EQ(one.reason.empty(), std::ranges::count(plan.removable, one.node) == 1);
}

TEST(PlanShrink, UnknownUseIsNotZero) {
  test::Sketch cluster(4);
  cluster.Add("web", {1, 1});
  cluster.Add("api", {0, 1, 1}).reservation.memory_bytes = test::kGiB;
  const auto plan = PlanShrink(cluster.Snap(), {});
  // Either of these has room for the other's tasks, and nothing shows that w1 has.
  ASSERT_THAT(plan.removable, testing::SizeIs(1));
  EXPECT_THAT(plan.removable[0].text, testing::AnyOf("w3", "w4"));
  for (const auto& one : plan.candidates) {
    EXPECT_EQ(one.safe, one.node.text >= "w3") << one.node.text;
    if (!one.safe) EXPECT_THAT(one.reason, testing::HasSubstr("reserve no memory"));
  }
}

}  // namespace
}  // namespace swarmctl::planning
