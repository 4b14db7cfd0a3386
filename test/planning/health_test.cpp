#include <gtest/gtest.h>

#include "planning/health/assess.hpp"
#include "planning/move/intent.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;

TEST(Assess, JudgesATaskByItsStatesAndItsNode) {
  using enum state::TaskState;
  const state::Node up{.state = state::NodeState::kReady};
  const state::Node silent{.state = state::NodeState::kUnknown};
  const state::Node down{.state = state::NodeState::kDown};
  const auto judged = [](state::TaskState desired, state::TaskState state,
                         const state::Node* node) {
    return Assess({.node = {"n"}, .desired = desired, .state = state}, node);
  };
  EXPECT_EQ(judged(kRunning, kRunning, &up), TaskHealth::kServing);
  EXPECT_EQ(judged(kRunning, kRunning, &silent), TaskHealth::kServing);
  EXPECT_EQ(judged(kComplete, kRunning, &up), TaskHealth::kServing);
  EXPECT_EQ(judged(kRunning, kRunning, &down), TaskHealth::kLost);
  EXPECT_EQ(judged(kRunning, kRunning, nullptr), TaskHealth::kLost);
  EXPECT_EQ(judged(kRunning, kStarting, &up), TaskHealth::kStarting);
  EXPECT_EQ(judged(kReady, kReady, &up), TaskHealth::kStarting);
  EXPECT_EQ(judged(kRemove, kRunning, &up), TaskHealth::kStopping);
  EXPECT_EQ(judged(kRunning, kFailed, &up), TaskHealth::kEnded);
  EXPECT_EQ(Assess({.desired = kRunning, .state = kPending}, nullptr), TaskHealth::kUnplaced);
}

TEST(ChooseIntent, OneMoveServesEveryDrainAndComesBeforeAPass) {
  using Source = MoveIntent::Source;
  test::Sketch cluster{3};
  cluster.Add("web", {1, 1, 1});
  const state::Store store(cluster.nodes, cluster.services, cluster.tasks);
  const auto intent = [](Source source, const char* node, MoveReason reason) {
    return MoveIntent{.move = {.service = {"web"}, .from = {node}, .reason = reason},
                      .source = source,
                      .deadline = Time(1min)};
  };
  const IntentFacts facts{*store.Find(state::ServiceId{"web"}), store, Time(), WallTime(1h), 5min};
  std::vector intents{intent(Source::kOperator, "w3", MoveReason::kByHand)};
  intents[0].pause_source = true;
  EXPECT_EQ(ChooseIntent(intents, facts).first_write.pause, std::vector<state::NodeId>{{"w3"}});

  intents.push_back(intent(Source::kDrain, "w1", MoveReason::kDrain));
  intents.push_back(intent(Source::kDrain, "w2", MoveReason::kDrain));
  const auto choice = ChooseIntent(intents, facts);
  EXPECT_EQ(choice.source, Source::kDrain);
  EXPECT_EQ(choice.first_write.record.from, (std::vector<state::NodeId>{{"w1"}, {"w2"}}));
  EXPECT_TRUE(choice.first_write.pause.empty());

  for (auto& one : intents) one.deadline = Time();
  const auto late = ChooseIntent(intents, facts);
  EXPECT_EQ(late.action, IntentChoice::Action::kWait);
  EXPECT_EQ(late.verdict, IntentChoice::Verdict::kExpired);
}

}  // namespace

}  // namespace swarmctl::planning
