// What the agents' figures cost the managers, and that the commands still get true ones.
#include <fmt/core.h>
#include <cstdlib>

#include "test/simulation/balancing.hpp"

namespace swarmctl::test {
namespace {

class Figures : public Balancing {
 protected:
  Figures() {
    settings.trigger_on_imbalance = false;
    Leader().transport.on_served = [this](const ApiRequest& request, int /*status*/) {
      if (request.IsWrite()) bytes_written += std::ssize(request.body);
    };
  }

  // Each task's memory wobbles by a tenth, and its CPU use is anything up to a fifth of a core.
  void RunSteadyCluster(int workers, int services) {
    for (int n = 4; n <= workers; ++n) swarm.Join({.hostname = fmt::format("w{}", n)});
    loop.RunFor(1h);
    std::vector<json::object> specs;
    specs.reserve(static_cast<std::size_t>(services));
    for (int n = 0; n < services; ++n) specs.push_back(Spec(fmt::format("service{}", n)));
    Deploy(specs);
    use = [this](const SimService& service, const SimTask&) {
      const auto wobble = [&] { return Seconds(random_.Span(0s, 1s)); };
      return state::Use{(memory_of[service.name] + 190 + 20 * wobble()) * kMiB, 0.2 * wobble()};
    };
    StartAgents();
    settings.phase = planning::Phase::kNoSignal;
    settings.agent_is_signal = false;
    Start();
    loop.RunFor(3min);
    bytes_written = 0;
  }

  state::Usage Published() { return DecodeUsage(Configs(state::kUsageLabel), loop.WallNow()); }
  double PublishedMiB(const std::string& service) {
    return Published().services.at({swarm.Service(service).id}).each.memory_bytes / kMiB;
  }

  std::map<std::string, double> memory_of;  // MiB above the usual, by service.
  std::int64_t bytes_written = 0;           // By the leader, to anything.

 private:
  Random random_{1};
};

TEST_F(Figures, OfASteadyClusterAreSeldomWrittenAgainAndStayCurrent) {
  const bool full = std::getenv("SWARMCTL_FULL") != nullptr;
  const auto minutes = full ? 60 : 10;
  RunSteadyCluster(50, full ? 500 : 50);
  loop.RunFor(std::chrono::minutes(minutes));
  RecordProperty("bytes_written", std::to_string(bytes_written));
  EXPECT_LT(bytes_written, 2000 * minutes);
  EXPECT_THAT(Published().nodes, testing::SizeIs(50));
  EXPECT_LT(loop.WallNow() - Published().time, 3min);
}

TEST_F(Figures, FollowAChangeAndEndWithTheirSource) {
  RunSteadyCluster(3, 6);
  memory_of["service0"] = 100;
  loop.RunFor(4min);
  EXPECT_NEAR(PublishedMiB("service0"), 300, 40);

  silent = {"w1"};
  loop.RunFor(2min);
  EXPECT_THAT(Published().nodes, testing::SizeIs(2));

  Leader().Crash();
  loop.RunFor(5min + 1s);
  EXPECT_THAT(Published().nodes, testing::IsEmpty());
}

TEST_F(Figures, ThatNeverSettleAreWrittenWithinABudgetButANodeThatFillsIsToldAtOnce) {
  RunSteadyCluster(50, 50);
  for (int n = 0; n < 10; ++n) {
    memory_of["service0"] = n % 2 == 0 ? 200 : 0;
    loop.RunFor(1min);
  }
  EXPECT_GT(bytes_written, 10'000);
  EXPECT_LT(bytes_written, 100'000);

  outside_tasks["w7"].memory_bytes = 4096 * kMiB;
  loop.RunFor(1min);
  EXPECT_GT(Published().nodes.at({swarm.Node("w7").id}).memory_percent, 15);
}

}  // namespace
}  // namespace swarmctl::test
