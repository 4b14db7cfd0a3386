#include <fmt/core.h>

#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

// Samples each worker's memory, and reports it late, with noise, and stamped with the query's time
// as Prometheus does. A task of a service named "heavy..." takes 12 points, and any other 2.
class LaggingMemory final : public clients::MemorySource {
 public:
  static constexpr Duration kLag = 3min;

  LaggingMemory(Rig& rig, std::uint64_t seed) : rig_(rig), random_(seed) { Sample(); }

  std::map<std::string, double> Truth() const {
    std::map<std::string, double> used;
    for (const auto& [id, node] : rig_.swarm.State().nodes) {
      if (!node.machine.manager) used[node.machine.hostname] = 10;
    }
    for (const auto& [id, service] : rig_.swarm.State().services) {
      for (const auto& [node, tasks] : rig_.swarm.Placement(id)) {
        used[node] += tasks * (service.name.starts_with("heavy") ? 12 : 2);
      }
    }
    return used;
  }

  double Variance() const {
    const auto used = Truth();
    const auto count = static_cast<double>(used.size());
    double mean = 0;
    double mean_square = 0;
    for (const auto& [node, percent] : used) {
      mean += percent / count;
      mean_square += percent * percent / count;
    }
    return mean_square - mean * mean;
  }

  void Fetch(std::stop_token stop, Callback<std::vector<clients::MemorySample>> then) override {
    Result<std::vector<clients::MemorySample>> samples;
    for (const auto& [node, percent] : history_.front()) {
      samples->push_back({node, percent + random_.Between(-20, 20) / 10.0, rig_.loop.WallNow()});
    }
    if (down) samples = Error{"connection refused"};
    rig_.loop.After(50ms, std::move(stop), [samples, then = std::move(then)] { then(samples); });
  }

  bool down = false;

 private:
  void Sample() {
    history_.push_back(Truth());
    if (std::ssize(history_) > kLag / 10s) history_.pop_front();
    rig_.loop.After(10s, scope_.Token(), [this] { Sample(); });
  }

  Rig& rig_;
  Random random_;
  std::deque<std::map<std::string, double>> history_;
  Scope scope_;
};

class ByMemory : public Scenario {
 protected:
  // Equal task counts, with w1 at 82 percent and the others at 22.
  LaggingMemory& Prepare(planning::Phase phase, std::uint64_t seed = 1) {
    settings.phase = phase;
    settings.signal_lag = LaggingMemory::kLag;
    settings.poll_interval = 30s;
    DeployOn("w1", {Spec("heavy-a", 2), Spec("heavy-b", 2), Spec("heavy-c", 2)});
    for (const auto* node : {"w2", "w3"}) {
      DeployOn(node, {Spec(fmt::format("light-{}", node), 6)});
    }
    memory = &signal_.emplace(*this, seed);
    return *signal_;
  }

 private:
  std::optional<LaggingMemory> signal_;
};

class Settling : public ByMemory, public testing::WithParamInterface<planning::Phase> {};

TEST_P(Settling, LateNoisySamplesCauseNoMoveBack) {
  const auto& signal = Prepare(GetParam());
  Begin();
  // Followers would only slow this long run down.
  instances[1].Crash();
  instances[2].Crash();
  std::set<std::pair<std::string, std::string>> left;
  const auto pass = [&] {
    std::map<std::string, Counts> before;
    for (const auto& [id, service] : swarm.State().services) before[id] = swarm.Placement(id);
    const auto moved = RunPass().moved;
    for (auto& [id, counts] : before) {
      for (const auto* node : {"w1", "w2", "w3"}) {
        const auto gain = swarm.Placement(id)[node] - counts[node];
        EXPECT_FALSE(gain > 0 && left.contains({id, node})) << id << " moved back to " << node;
        if (gain < 0) left.emplace(id, node);
      }
    }
    loop.RunFor(40s);
    return moved;
  };
  for (int n = 0; n < 30; ++n) pass();
  // From 800. The planner can only guess what each task uses, so it may stop short of even.
  EXPECT_LT(signal.Variance(), 100);
  for (int n = 0; n < 15; ++n) EXPECT_EQ(pass(), 0);
  EXPECT_THAT(Interrupted(), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, Settling,
                         testing::Values(planning::Phase::kUntilEven,
                                         planning::Phase::kHottestOnly));

TEST_F(ByMemory, PhaseTwoWithoutASignalEvensOutTheCounts) {
  Prepare(planning::Phase::kUntilEven).down = true;
  Begin();
  swarm.Join({.hostname = "w4"});
  EXPECT_EQ(AwaitPass().moved, 4);
}

TEST_F(ByMemory, PhaseThreeWithoutASignalSkipsThePassAndTriesAgain) {
  auto& signal = Prepare(planning::Phase::kHottestOnly);
  signal.down = true;
  Begin();
  swarm.Join({.hostname = "w4"});
  EXPECT_EQ(AwaitPass().moved, 0);
  signal.down = false;
  // The new worker has no sample yet.
  EXPECT_GT(AwaitPass().moved, 0);
  EXPECT_TRUE(swarm.Placement().contains("w4"));
}

}  // namespace
}  // namespace swarmctl::test
