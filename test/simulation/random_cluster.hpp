#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "test/support/rig.hpp"

namespace swarmctl::test {

using namespace std::chrono_literals;

// Two to six workers of several sizes, with services of every kind, and its controller started.
class RandomCluster {
 public:
  explicit RandomCluster(std::uint64_t seed) : rig({.workers = 0, .seed = seed}), random_(seed) {
    for (int n = random_.Between(2, 6); n > 0; --n) {
      rig.swarm.Join({.hostname = workers.emplace_back(fmt::format("w{}", n)),
                      .memory = random_.Between<std::int64_t>(4, 12) << 30,
                      .labels = {{"zone", random_.Percent(50) ? "a" : "b"}}});
    }
    rig.loop.RunFor(1min);
    for (int n = random_.Between(2, 7); n > 0; --n) rig.swarm.Create(Invent(fmt::format("s{}", n)));
    rig.loop.RunFor(1min);
    random_.Shuffle(workers);
    if (random_.Percent(15)) rig.swarm.SetAvailability(workers.back(), "pause");
    leaving = workers;
    leaving.resize(random_.Percent(30) ? 2 : 1);
    rig.settings.trigger_on_join = false;
    rig.Start();
  }

  // Drains the nodes together. A loss is a service that serves from fewer tasks than it did.
  bool DrainLosesNothing(const std::vector<std::string>& nodes) {
    std::map<std::string, int> at_first;
    for (const auto& [id, service] : rig.swarm.State().services)
      at_first[id] = rig.swarm.Serving(id);
    bool lost = false;
    rig.swarm.OnStop([&](const SimService& service, const SimTask& task, StopCause /*cause*/) {
      lost = lost || (task.slot != 0 && rig.swarm.Serving(service.id) < at_first.at(service.id));
    });
    std::vector<PendingDrain> drains;
    drains.reserve(nodes.size());
    for (const auto& node : nodes)
      drains.push_back(
          rig.Leader().Drain(reconcilers::Named{node}, {.timeout = 45s, .with = nodes}));
    for (const auto& drain : drains) {
      EXPECT_TRUE(rig.loop.RunUntil([&] { return drain->answer.has_value(); }, 2min));
      lost = lost || drain->Report() == nullptr ||
             drain->Report()->status != reconcilers::DrainStatus::kDrained;
    }
    rig.loop.RunFor(10s);
    rig.swarm.OnStop(nullptr);
    return !lost;
  }

  Rig rig;
  std::vector<std::string> workers;
  std::vector<std::string> leaving;  // One or two of them.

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
};

}  // namespace swarmctl::test
