// Today's controller takes over from a released one that died, with nobody asking it anything.
#include <gmock/gmock.h>
#include <algorithm>

#include "test/released/recording.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

class Finishing : public testing::TestWithParam<Recording> {
 protected:
  void TakeOver(Duration after) {
    recording = Restore(GetParam(), after, rig);
    int least_serving = rig.swarm.Serving("web");
    const Scope watching;
    rig.swarm.OnChange(watching.Token(), [&](const Change&) {
      least_serving = std::min(least_serving, rig.swarm.Serving("web"));
    });
    rig.Start();
    rig.loop.RunFor(2min);

    EXPECT_EQ(rig.swarm.Service("web").current->spec, recording.at("owner_spec"));
    EXPECT_TRUE(rig.swarm.Converged());
    EXPECT_GE(least_serving, End()["least_serving"].Integer());
    EXPECT_THAT(rig.Leftovers(), testing::IsEmpty());
    for (const auto& worker : recording.at("workers").as_object()) {
      EXPECT_EQ(rig.swarm.Node(worker.key()).Availability(),
                Lists("drained", worker.key()) ? "drain" : "active")
          << worker.key();
    }
  }

  JsonView End() const { return JsonView(recording)["end"]; }
  bool Lists(std::string_view list, std::string_view worker) const {
    return std::ranges::count(End()[list].Strings(), worker) > 0;
  }

  void TearDown() override {
    if (HasFailure()) ADD_FAILURE() << rig.Transcript();
  }

  Rig rig{{.workers = 0}};
  json::object recording;
};

TEST_P(Finishing, EndsWhereTheWorkWasHeading) {
  TakeOver(1s);
  json::object placement;
  for (const auto& [hostname, tasks] : rig.swarm.Placement("web")) placement[hostname] = tasks;
  EXPECT_EQ(placement, End()["placement"].Object());

  for (const auto& worker : End()["drained"].Strings()) {
    const auto undrain = rig.Leader().Undrain(rig.CallerAt(worker));
    ASSERT_TRUE(rig.loop.RunUntil([&] { return undrain->answer.has_value(); }));
    EXPECT_EQ(rig.swarm.Node(worker).Availability(),
              Lists("may_undrain_itself", worker) ? "active" : "drain");
  }
}

// A move that is past its deadline may be undone instead, so the placement is left open.
TEST_P(Finishing, CleansUpLongAfterEveryDeadline) { TakeOver(24h); }

INSTANTIATE_TEST_SUITE_P(Released, Finishing, testing::ValuesIn(Recordings()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace swarmctl::test
