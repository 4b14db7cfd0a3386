// Today's controller takes over from a released one that died, with nobody asking it anything.
#include <gmock/gmock.h>
#include <algorithm>

#include "state/pacing.hpp"
#include "test/released/recording.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

class Finishing : public testing::TestWithParam<Recording> {
 protected:
  void TakeOver(Duration after) {
    recording = Restore(GetParam(), after, rig);
    if (!JsonView(recording)["down"].Array().empty()) rig.settings.reap_after = 2min;
    const auto history = rig.StoredHistory();
    int least_serving = rig.swarm.Serving("web");
    const Scope watching;
    rig.swarm.OnChange(watching.Token(), [&](const Change&) {
      least_serving = std::min(least_serving, rig.swarm.Serving("web"));
    });
    rig.Start();
    rig.loop.RunFor(2min);
    EndTheRound();
    UndrainForTheKeptService();
    AwaitRemovals();
    // An answer waits ten minutes for its command.
    EXPECT_TRUE(
        rig.loop.RunUntil([&] { return rig.Configs(state::kRequestLabel).empty(); }, 11min));

    ExpectOwnersSpec(
        recording.at(End()["rolled_back"].Flag() ? "earlier_spec" : "owner_spec").as_object());
    EXPECT_TRUE(rig.swarm.Converged());
    EXPECT_GE(least_serving, End()["least_serving"].Integer());
    for (const auto& worker : recording.at("workers").as_object()) {
      if (Lists("removed", worker.key())) continue;
      EXPECT_EQ(rig.swarm.Node(worker.key()).Availability(),
                Lists("drained", worker.key()) ? "drain" : "active")
          << worker.key();
    }
    EXPECT_EQ(Paused(), End()["paused"].Flag());
    const auto history_now = rig.StoredHistory();
    for (const auto& entry : history)
      EXPECT_EQ(std::ranges::count(history_now, entry.id, &state::HistoryEntry::id), 1) << entry.id;
  }

  void EndTheRound() {
    const auto round = ReadRound(rig);
    if (!round) return;
    for (const auto& worker : End()["out_for_round"].Strings())
      EXPECT_EQ(rig.swarm.Node(worker).Availability(), "drain");
    if (End()["cancel_round"].Flag()) CancelRound(rig);
    EXPECT_TRUE(rig.loop.RunUntil([&] { return !ReadRound(rig)->Open(); }));
    rig.loop.RunFor(1min);
  }

  void UndrainForTheKeptService() {
    for (const auto& worker : End()["waits_for"].Strings()) {
      auto elsewhere = End()["placement"].Object();
      elsewhere.erase(worker);
      EXPECT_EQ(Placement(), elsewhere);
      EXPECT_EQ(rig.swarm.Node(worker).Availability(), "drain");
      const auto undrain = rig.Leader().Undrain(reconcilers::Named{worker});
      rig.loop.RunFor(2min);
      EXPECT_TRUE(undrain->Report());
    }
  }

  // A node that is down and is not listed has had its time to be reaped too.
  void AwaitRemovals() {
    const auto removed = End()["removed"].Strings();
    if (removed.empty() && !rig.settings.reap_after) return;
    for (const auto& worker : removed) {
      if (const auto* node = rig.swarm.State().Node(worker); node != nullptr && node->alive)
        rig.swarm.Kill(worker);
    }
    rig.loop.RunFor(3min);
    for (const auto& worker : removed) EXPECT_EQ(rig.swarm.State().Node(worker), nullptr) << worker;
  }

  // A service that is labelled keep has a pin at all times.
  void ExpectOwnersSpec(const json::object& expected) const {
    const auto& spec = rig.swarm.Service("web").current->spec;
    if (JsonView(expected)["Labels"][state::kLocalDataLabel].Text() == "keep") {
      EXPECT_EQ(state::OwnerSpec(JsonView(json::object{{"Spec", spec}})).value(), expected);
    } else {
      EXPECT_EQ(spec, expected);
    }
    EXPECT_THAT(rig.Leftovers(), testing::IsEmpty());
  }

  json::object Placement() const {
    json::object placement;
    for (const auto& [hostname, tasks] : rig.swarm.Placement("web")) placement[hostname] = tasks;
    return placement;
  }
  bool Paused() const {
    const auto configs = rig.Configs(state::kPacingLabel);
    return !configs.empty() && DecodePacing(configs.front()).value().paused;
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
  EXPECT_EQ(Placement(), End()["placement"].Object());

  if (End()["rolls_back"].Flag()) {
    rig.swarm.Rollback("web");
    rig.loop.RunFor(2min);
    ExpectOwnersSpec(recording.at("earlier_spec").as_object());
  }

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
