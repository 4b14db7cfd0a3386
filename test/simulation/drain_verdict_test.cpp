// Holds the verdict of `plan --drain` to what the drain then does, on random clusters.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "test/simulation/seeds.hpp"
#include "test/support/rig.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

class VerdictTrial {
 public:
  explicit VerdictTrial(std::uint64_t seed) : random_(seed), rig_({.workers = 0, .seed = seed}) {
    std::vector<std::string> workers;
    for (int n = random_.Between(2, 6); n > 0; --n) {
      rig_.swarm.Join({.hostname = workers.emplace_back(fmt::format("w{}", n)),
                       .memory = random_.Between<std::int64_t>(4, 12) << 30,
                       .labels = {{"zone", random_.Percent(50) ? "a" : "b"}}});
    }
    rig_.loop.RunFor(1min);
    for (int n = random_.Between(2, 7); n > 0; --n)
      rig_.swarm.Create(Invent(fmt::format("s{}", n)));
    rig_.loop.RunFor(1min);
    random_.Shuffle(workers);
    if (random_.Percent(15)) rig_.swarm.SetAvailability(workers.back(), "pause");
    workers.resize(random_.Percent(30) ? 2 : 1);
    leaving_ = std::move(workers);
    rig_.settings.trigger_on_join = false;
    rig_.Start();
  }

  reconcilers::Preview Plan() { return rig_.Plan(leaving_); }

  // Drains the nodes together. A loss is a service that serves from fewer tasks than it did.
  bool DrainLosesNothing() {
    std::map<std::string, int> at_first;
    for (const auto& [id, service] : rig_.swarm.State().services)
      at_first[id] = rig_.swarm.Serving(id);
    bool lost = false;
    rig_.swarm.OnStop([&](const SimService& service, const SimTask& task, StopCause /*cause*/) {
      lost = lost || (task.slot != 0 && rig_.swarm.Serving(service.id) < at_first.at(service.id));
    });
    std::vector<PendingDrain> drains;
    drains.reserve(leaving_.size());
    for (const auto& node : leaving_)
      drains.push_back(rig_.Leader().Drain(reconcilers::Named{node}));
    for (const auto& drain : drains) {
      EXPECT_TRUE(rig_.loop.RunUntil([&] { return drain->answer.has_value(); }, 1min));
      lost = lost || drain->Report() == nullptr ||
             drain->Report()->status != reconcilers::DrainStatus::kDrained;
    }
    rig_.loop.RunFor(10s);
    rig_.swarm.OnStop(nullptr);
    return !lost;
  }

 private:
  // Half of the services reserve memory, so that room is often tight.
  json::object Invent(const std::string& name) {
    Spec spec(name, random_.Between(1, 4));
    if (random_.Percent(80)) spec.StartFirst();
    if (random_.Percent(50)) spec.Reserve(random_.Between<std::int64_t>(1, 8) << 28);
    if (random_.Percent(10)) spec.HostPort(random_.Between(80, 81));
    if (random_.Percent(10)) spec.Set("TaskTemplate/Placement/MaxReplicas", random_.Between(1, 2));
    if (random_.Percent(15)) spec.Constraint("node.labels.zone==a");
    if (random_.Percent(15)) spec.SpreadOver("node.labels.zone");
    if (random_.Percent(3)) spec.LocalVolume();
    if (random_.Percent(3)) spec.UsesSlot();
    if (random_.Percent(3)) spec.Set("TaskTemplate/RestartPolicy/Condition", "none");
    if (random_.Percent(5)) spec.Global();
    return spec;
  }

  Random random_;
  Rig rig_;
  std::vector<std::string> leaving_;
};

TEST(DrainVerdict, SafeIsNeverWrongAndIsSaidOfNineInTenHarmlessDrains) {
  const auto [first, last] = ChosenSeeds(100, 3'000);
  const auto clusters = last - first + 1;
  int harmless = 0;
  int called_safe = 0;
  for (auto seed = first; seed <= last; ++seed) {
    VerdictTrial trial(seed);
    const auto plan = trial.Plan();
    const bool loses_nothing = trial.DrainLosesNothing();
    EXPECT_TRUE(loses_nothing || !*plan.safe) << "seed " << seed;
    // A drain of empty nodes is safe whatever the plan does, so it would flatter the share.
    if (!loses_nothing || plan.moves.empty()) continue;
    ++harmless;
    called_safe += *plan.safe ? 1 : 0;
  }
  fmt::print("of {} drains, {} moved a task and lost nothing, and {} of those were called safe\n",
             clusters, harmless, called_safe);
  EXPECT_GT(harmless, clusters / 5);
  EXPECT_LT(harmless, clusters * 4 / 5);
  EXPECT_GE(called_safe * 10, harmless * 9);
}

}  // namespace
}  // namespace swarmctl::test
