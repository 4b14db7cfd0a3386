// Holds `plan --shrink` to what real drains then do, on small random clusters.
#include "planning/removal/shrink.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <bit>

#include "planning/drain/drain_planner.hpp"
#include "test/simulation/random_cluster.hpp"
#include "test/simulation/seeds.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

// Calls `visit` for each set of that many workers, until it says yes.
bool AnySetOf(std::size_t size, const std::vector<std::string>& workers,
              const std::function<bool(const std::vector<std::string>&)>& visit) {
  for (unsigned bits = 0; bits < 1U << workers.size(); ++bits) {
    if (static_cast<std::size_t>(std::popcount(bits)) != size) continue;
    std::vector<std::string> chosen;
    for (std::size_t i = 0; i < workers.size(); ++i) {
      if ((bits >> i & 1U) != 0) chosen.push_back(workers[i]);
    }
    if (visit(chosen)) return true;
  }
  return false;
}

// In the simulation a task uses no more than it reserves. A node with one that reserves nothing
// would count as full, so here each reserves a byte, of which every node gets some more.
state::Snapshot WithKnownUse(state::Snapshot cluster) {
  for (auto& node : cluster.nodes) {
    auto larger = std::make_shared<state::Node>(*node);
    larger->capacity.memory_bytes += 1000;
    node = std::move(larger);
  }
  for (auto& workload : cluster.workloads) {
    auto known = std::make_shared<state::Workload>(*workload);
    auto& bytes = known->service.reservation.memory_bytes;
    bytes = std::max<std::int64_t>(bytes, 1);
    workload = std::move(known);
  }
  return cluster;
}

// The search owes nothing to the planner: it builds the cluster again for each set, and drains it.
TEST(Shrink, ItsSetCanBeDrainedAndInNineOfTenClustersNoLargerOneCan) {
  const auto [first, last] = ChosenSeeds(6, 500);
  int with_a_set = 0;
  int beaten = 0;
  int beaten_with_a_set = 0;
  for (auto seed = first; seed <= last; ++seed) {
    RandomCluster cluster(seed);
    const auto store = ReadStore(cluster.rig.swarm);
    std::vector<std::string> removable;
    for (const auto& id :
         planning::PlanShrink(WithKnownUse(store.Snap()), cluster.rig.settings).removable)
      removable.push_back(store.HostnameOf(id));
    const bool larger = AnySetOf(removable.size() + 1, cluster.workers, [&](const auto& set) {
      return RandomCluster(seed).DrainLosesNothing(set);
    });
    beaten += larger ? 1 : 0;
    if (removable.empty()) continue;
    ++with_a_set;
    beaten_with_a_set += larger ? 1 : 0;
    EXPECT_TRUE(*cluster.rig.Plan(removable).safe) << "seed " << seed;
    EXPECT_TRUE(cluster.DrainLosesNothing(removable)) << "seed " << seed;
  }
  const auto clusters = last - first + 1;
  fmt::print(
      "of {} clusters, {} had a removable set; a larger one lost nothing in {}, {} of them with a "
      "set\n",
      clusters, with_a_set, beaten, beaten_with_a_set);
  EXPECT_GT(with_a_set, clusters / 2);
  EXPECT_LE(beaten * 10, clusters);
}

TEST(Shrink, TheQuickVerdictIsThePlans) {
  const auto [first, last] = ChosenSeeds(40, 1'000);
  for (auto seed = first; seed <= last; ++seed) {
    const RandomCluster cluster(seed);
    const auto snapshot = ReadStore(cluster.rig.swarm).Snap();
    planning::DrainPlanner planner(snapshot);
    for (const std::size_t size : {1, 2, 3}) {
      AnySetOf(size, cluster.workers, [&](const auto& set) {
        std::set<state::NodeId> ids;
        for (const auto& name : set) ids.insert({cluster.rig.swarm.Node(name).id});
        EXPECT_EQ(!planner.WhyUnsafe(ids, planning::Settings().drain_timeout),
                  planning::PlanDrain(snapshot, ids, {}).safe)
            << "seed " << seed;
        return false;
      });
    }
  }
}

}  // namespace
}  // namespace swarmctl::test
