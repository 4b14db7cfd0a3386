#include <gmock/gmock.h>

#include "reconcilers/runtime/reconcile_loop.hpp"
#include "test/support/sim_loop.hpp"

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;

class Runtime : public testing::Test {
 protected:
  void Settle(const std::string& key, const Outcome& outcome) {
    open.extract(key).mapped()(outcome);
    loop.RunFor({});
  }
  std::vector<std::string> RunFor(Duration span) {
    loop.RunFor(span);
    return std::exchange(started, {});
  }

  test::SimLoop loop;
  telemetry::Metrics metrics;
  ReconcileMetrics series{metrics, "test"};
  bool leading = true;
  std::vector<std::string> started;
  std::map<std::string, Finish> open;
  ReconcileLoop runner{loop,
                       series,
                       telemetry::Log([](const auto&) {}),
                       {.reconcile =
                            [this](const std::string& key, Finish finish) {
                              started.push_back(key);
                              EXPECT_TRUE(open.emplace(key, std::move(finish)).second) << key;
                            },
                        .gate = [this] { return leading; },
                        .workers = 2}};
  WorkQueue& queue = runner.Queue();
};

using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(Runtime, AKeyIsQueuedOnceAndWorkersAreLimited) {
  for (const auto* key : {"a", "b", "a", "c"}) queue.Add(key);
  EXPECT_THAT(RunFor(1s), ElementsAre("a", "b"));
  Settle("a", Done());
  EXPECT_THAT(RunFor(1s), ElementsAre("c"));
  EXPECT_EQ(series.queue.adds.Value(), 3);
}

TEST_F(Runtime, AKeyAddedDuringItsWorkRunsOnceMoreAfterwards) {
  queue.Add("a");
  RunFor(1s);
  queue.Add("a");
  queue.Add("a");
  EXPECT_THAT(RunFor(1s), IsEmpty());
  Settle("a", Done());
  EXPECT_THAT(RunFor(1s), ElementsAre("a"));
  Settle("a", Done());
  EXPECT_THAT(RunFor(1h), IsEmpty());
}

TEST_F(Runtime, OfDelayedAddsTheEarliestStands) {
  for (const auto delay : {9s, 2s, 5s}) queue.AddAfter("a", delay);
  EXPECT_THAT(RunFor(1999ms), IsEmpty());
  EXPECT_THAT(RunFor(1ms), ElementsAre("a"));
  Settle("a", Done());
  EXPECT_THAT(RunFor(1h), IsEmpty());
}

TEST_F(Runtime, FailuresBackOffPerKeyUntilASuccess) {
  const auto wait_after = [&](const std::string& key, const Outcome& outcome) {
    const auto before = loop.Now();
    Settle(key, outcome);
    EXPECT_TRUE(loop.RunUntil([&] { return open.contains(key); }));
    return loop.Now() - before;
  };
  const Retry failure{Error{"no"}};
  queue.Add("a");
  queue.Add("b");
  RunFor({});
  EXPECT_EQ(wait_after("a", failure), 25ms);
  EXPECT_EQ(wait_after("a", failure), 50ms);
  EXPECT_EQ(wait_after("b", failure), 25ms);
  for (int i = 0; i < 80; ++i) wait_after("a", failure);
  EXPECT_EQ(wait_after("a", failure), WorkQueue::kLongestBackoff);
  EXPECT_EQ(wait_after("a", RequeueAfter{1s}), 1s);
  EXPECT_EQ(wait_after("a", failure), 25ms);
  EXPECT_EQ(series.errors.Value(), 85);
}

TEST_F(Runtime, NothingReconcilesWhileTheGateIsShut) {
  leading = false;
  queue.Add("a");
  EXPECT_THAT(RunFor(1h), IsEmpty());
  EXPECT_EQ(queue.Depth(), 1);
}

}  // namespace
}  // namespace swarmctl::reconcilers
