// An owner begins a start-first update while our extra replica has the last room.
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

class StuckRollout : public Scenario {
 protected:
  void DeployDuringAMove(int parallelism) {
    swarm.SetAvailability("w2", "drain");
    swarm.SetAvailability("w3", "drain");
    Deploy({Spec("web", 2)
                .Reserve(std::int64_t{3} << 30)
                .StartFirst()
                .Set("UpdateConfig/Parallelism", parallelism)});
    Begin();
    swarm.Join({.hostname = "small", .memory = std::int64_t{5} << 30});
    ASSERT_TRUE(AwaitStep("web", "add"));
    loop.RunFor(1s);
    swarm.EditService("web", [](json::object& spec) { FieldAt(spec, kImagePath) = "app:2"; });
    loop.RunFor(3min);
  }

  void ExpectUpdatedWithoutLoss() {
    const auto& web = swarm.Service("web");
    EXPECT_EQ(web.current->replicas, 2);
    EXPECT_TRUE(swarm.Converged());
    for (const auto& [serial, task] : web.tasks)
      EXPECT_TRUE(!task.Wanted() || task.revision->SameContainer(*web.current)) << serial;
    EXPECT_THAT(Interrupted(), testing::IsEmpty());
  }
};

TEST_F(StuckRollout, OurExtraReplicaMakesWayForIt) {
  DeployDuringAMove(1);
  ExpectUpdatedWithoutLoss();
}

// After any write, Swarm stops each old task that has a new one beside it, placed or not.
TEST_F(StuckRollout, OurExtraReplicaStaysIfTakingItBackWouldStopAServingTask) {
  DeployDuringAMove(2);
  EXPECT_THAT(Interrupted(), testing::IsEmpty());
  swarm.Join({.hostname = "large"});
  loop.RunFor(3min);
  ExpectUpdatedWithoutLoss();
}

}  // namespace
}  // namespace swarmctl::test
