#include <gmock/gmock.h>

#include "planning/round/round_steps.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::test {
namespace {

using RoundStep = state::RoundNode::Step;

// The round of w1 alone, after a drain that left these tasks on the node.
state::Round AfterDrain(const Sketch& cluster, bool force, Duration waited = {}) {
  const state::Store store(cluster.Snap());
  const state::Round round{.nodes = {{{"w1"}, "w1", RoundStep::kEmptying}}, .force = force};
  planning::NodeWatch watch{.step = RoundStep::kEmptying, .tasks = cluster.tasks};
  watch.emptied.emplace();
  return planning::NextRound(
      round, {.store = store, .now = Time() + waited, .watches = {{{"w1"}, watch}}});
}

TEST(RoundSteps, ANodeIsNotEmptyWhileATaskIsStillStopping) {
  Sketch cluster(1);
  cluster.Add("db", {1});
  cluster.tasks[0].desired = state::TaskState::kShutdown;
  EXPECT_EQ(AfterDrain(cluster, true).nodes[0].step, RoundStep::kEmptying);
  EXPECT_EQ(AfterDrain(cluster, true, std::chrono::hours(1)).stopped,
            "w1 was not empty within 15m: a task of db is still stopping");
  cluster.tasks[0].state = state::TaskState::kShutdown;
  EXPECT_EQ(AfterDrain(cluster, false).nodes[0].step, RoundStep::kEmpty);
  cluster.nodes[0].state = state::NodeState::kDown;
  EXPECT_EQ(AfterDrain(cluster, false).nodes[0].step, RoundStep::kEmptying);
}

TEST(RoundSteps, AJobIsWaitedForUnlessTheRoundIsForced) {
  Sketch cluster(1);
  cluster.Add("backup", {1}).mode = state::Mode::kJob;
  cluster.tasks[0].desired = state::TaskState::kComplete;
  EXPECT_EQ(AfterDrain(cluster, false).nodes[0].step, RoundStep::kEmptying);
  EXPECT_THAT(AfterDrain(cluster, false, std::chrono::hours(1)).stopped,
              testing::HasSubstr("the job backup still runs"));
  EXPECT_EQ(AfterDrain(cluster, true).nodes[0].step, RoundStep::kEmpty);
}

TEST(RoundPlans, ForceDoesNotPartAServiceFromDataThatCannotBeKept) {
  Sketch cluster(3);
  auto& db = cluster.Add("db", {1});
  db.mounts = {{.name = "data"}};
  db.local_data = Describe(db.mounts);
  db.unreadable = "its label swarmctl.move is from a newer release";
  const state::Round round{.nodes = {{{"w1"}, "w1"}}, .force = true};
  EXPECT_THAT(
      planning::NextBatch(state::Store(cluster.Snap()), round).obstacles,
      testing::ElementsAre(testing::HasSubstr("db would start away from its local volume")));
}

}  // namespace
}  // namespace swarmctl::test
