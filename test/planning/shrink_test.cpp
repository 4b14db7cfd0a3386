#include "planning/removal/shrink.hpp"

#include <gmock/gmock.h>

#include "planning/drain/drain_plan.hpp"
#include "planning/drain/room.hpp"
#include "test/planning/sketch.hpp"
#include "test/support/random.hpp"

namespace swarmctl::planning {
namespace {

// Whether some way of placing the tasks, one at a time, leaves a task of `service` without room.
bool CanBeLeftOut(SchedulerModel& model, std::vector<Demand>& demands, ServiceIndex service) {
  for (auto& demand : demands) {
    if (demand.tasks == 0) continue;
    bool fits = false;
    bool left_out = false;
    for (NodeIndex node = 0; node < model.NodeCount() && !left_out; ++node) {
      if (model.Obstacle(demand.service, node)) continue;
      fits = true;
      model.Add(demand.service, node, 1);
      --demand.tasks;
      left_out = CanBeLeftOut(model, demands, service);
      ++demand.tasks;
      model.Add(demand.service, node, -1);
    }
    if (left_out || (!fits && demand.service == service)) return true;
  }
  return false;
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
  cluster.Add("db", {1}).local_data = "volume";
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

}  // namespace
}  // namespace swarmctl::planning
