// A task that waits for room must get it when it comes, whatever we have written meanwhile.
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

class WaitingTask : public Scenario {
 protected:
  WaitingTask() {
    settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
    settings.trigger_on_join = false;
  }

  static Spec OneOnEachNode(int replicas) {
    return Spec("web", replicas).Set("TaskTemplate/Placement/MaxReplicas", 1);
  }

  int ServingOnceAWorkerJoins() {
    loop.RunFor(1min);
    swarm.Join({.hostname = "w4"});
    loop.RunFor(1min);
    return swarm.Serving(swarm.Service("web").id);
  }
};

TEST_F(WaitingTask, KeepsAForceUpdateAway) {
  swarm.Create(OneOnEachNode(4));
  loop.RunFor(1min);
  Begin();
  EXPECT_EQ(RunPass().moved, 0);
  EXPECT_THAT(Interrupted(), testing::IsEmpty());
  EXPECT_EQ(ServingOnceAWorkerJoins(), 4);
  EXPECT_EQ(started, 1);
}

// The node is lost while Swarm still watches the rollout, whose end then stamps the service.
TEST_F(WaitingTask, OutlastsTheCleanUpAfterARollout) {
  Deploy({OneOnEachNode(3).Set("UpdateConfig/FailureAction", "continue")});
  swarm.EditService("web", [](json::object& spec) { FieldAt(spec, "Labels/release") = "2"; });
  loop.RunFor(1min);
  Begin();
  Leader().Controller().Rebalance();
  ASSERT_TRUE(loop.RunUntil([&] { return started == 3; }));
  swarm.SetAvailability("w1", "drain");
  EXPECT_EQ(ServingOnceAWorkerJoins(), 3);
}

}  // namespace
}  // namespace swarmctl::test
