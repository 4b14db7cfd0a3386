#include "planning/drain/drain_steps.hpp"

#include <gtest/gtest.h>
#include <functional>

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;
using state::Availability;

// One second into a drain of 45 s. The node is paused, and "web" is on its way off it.
struct DrainScene : DrainFacts {
  DrainScene() {
    node = &own;
    schedule = ScheduleDrain(Time(), 45s);
    now = planned_at = Time(1s);
    by_itself = true;
    services = {{.name = "web", .method = DrainMethod::kOverlap, .moving = true}};
  }
  ServiceLeaving& Web() { return services.front(); }
  void Active() { own = {.state = state::NodeState::kReady}; }
  void Waits() {
    by_itself = own.records.drain->by_itself = false;
    schedule.waits = true;
  }
  void Drained() {
    own.availability = Availability::kDrain;
    services.clear();
  }

  state::Node own{.availability = Availability::kPause,
                  .state = state::NodeState::kReady,
                  .records = {.drain = {{.by_itself = true}}}};
};

struct DrainCase {
  const char* name;
  std::function<void(DrainScene&)> change;
  DrainAction::Kind action;
  std::string warnings;
};

TEST(NextDrainAction, FollowsTheTable) {
  using enum DrainAction::Kind;
  const auto idle = [](DrainScene& s, std::optional<SkipReason> refusal) {
    s.Web().moving = false;
    s.Web().refusal = refusal;
  };
  const auto left = [](DrainScene& s) { s.Web() = {"web", DrainMethod::kLeaveToSwarm}; };
  const char* late = "web had not left in time, and was stopped";
  const char* given_up = "web could not be moved, and was stopped first";
  const std::vector<DrainCase> cases{
      {"new", [](auto& s) { s.Active(); }, kPause},
      {"new, Swarm's way",
       [](auto& s) {
         s.Active();
         s.strategy = DrainStrategy::kSwarm;
       },
       kDrainAtOnce, "web stops before its replacement starts, as DRAIN_STRATEGY=swarm asks"},
      {"new, down",
       [](auto& s) {
         s.Active();
         s.own.state = state::NodeState::kDown;
       },
       kDrainAtOnce},
      {"activated", [](auto& s) { s.own.availability = Availability::kActive; }, kCancel},
      {"paused after drain", [](auto& s) { s.seen_drained = true; }, kCancel},
      {"an operator joins", [](auto& s) { s.by_itself = false; }, kRecordOperator},
      {"an operator repeats",
       [](auto& s) {
         s.Drained();
         s.own.records = {.drained_from = Availability::kActive};
         s.by_itself = false;
       },
       kRecordOperator},
      {"gathering",
       [](auto& s) {
         s.Web().method.reset();
         s.now = Time(200ms);
       },
       kWait},
      {"others to pause",
       [](auto& s) {
         s.Web().method.reset();
         s.others_to_pause = true;
       },
       kWait},
      {"others too slow",
       [](auto& s) {
         s.Web().method.reset();
         s.others_to_pause = true;
         s.now = Time(2s);
       },
       kPlan},
      {"unplanned", [](auto& s) { s.Web().method.reset(); }, kPlan},
      {"moving", [](auto&) {}, kWait},
      {"about to move", [&](auto& s) { idle(s, std::nullopt); }, kWait},
      {"rolling out", [&](auto& s) { idle(s, SkipReason::kRolloutInProgress); }, kWait},
      {"rollout paused", [&](auto& s) { idle(s, SkipReason::kRolloutPaused); }, kSetDrain,
       given_up},
      {"moves failed", [&](auto& s) { idle(s, SkipReason::kMovesFailed); }, kSetDrain, given_up},
      {"left to Swarm", left, kSetDrain},
      {"left, old plan",
       [&](auto& s) {
         left(s);
         s.now += 1s;
       },
       kPlan},
      {"left, stopping",
       [&](auto& s) {
         left(s);
         s.Web().stopping = true;
       },
       kWait},
      {"empty", [](auto& s) { s.services.clear(); }, kSetDrain},
      {"last call", [](auto& s) { s.now = Time(34s); }, kWait, late},
      {"cutoff", [](auto& s) { s.now = Time(35s); }, kSetDrain, late},
      {"cutoff, replaced",
       [](auto& s) {
         s.now = Time(35s);
         s.Web().replaced = true;
       },
       kSetDrain},
      {"a shorter drain's cutoff",
       [](auto& s) {
         s.schedule = ScheduleDrain(Time(), 15s);
         s.now = Time(10s);
       },
       kSetDrain, late},
      {"a longer drain's time",
       [](auto& s) {
         s.schedule = ScheduleDrain(Time(), 5min);
         s.now = Time(4min);
       },
       kWait},
      {"an operator's has no cutoff",
       [](auto& s) {
         s.Waits();
         s.now = Time(44s);
       },
       kWait},
      {"an operator's times out",
       [](auto& s) {
         s.Waits();
         s.now = Time(45s);
       },
       kGiveUp},
      {"an operator's moves failed",
       [&](auto& s) {
         s.Waits();
         idle(s, SkipReason::kMovesFailed);
       },
       kWait},
      {"a job runs",
       [](auto& s) {
         s.Waits();
         s.services.clear();
         s.jobs_run = true;
       },
       kWait},
      {"a job runs on a node that is going down",
       [](auto& s) {
         s.services.clear();
         s.jobs_run = true;
       },
       kSetDrain},
      {"a stop-first replacement starts",
       [](auto& s) {
         s.Waits();
         s.services.clear();
         s.replacements_missing = true;
       },
       kWait},
      {"it keeps failing",
       [](auto& s) {
         s.Waits();
         s.failing_since = s.now - 10s;
       },
       kGiveUp},
      {"given up, a writer stopping", [](auto& s) { s.gave_up = true; }, kWait},
      {"given up", [](auto& s) { s.gave_up = s.may_put_back = true; }, kPutBack},
      {"put back",
       [](auto& s) {
         s.gave_up = true;
         s.Active();
       },
       kAnswer},
      {"room may have come while a pin is awaited",
       [&](auto& s) {
         left(s);
         s.services.push_back({.name = "db", .method = DrainMethod::kKeep, .keep = true});
         s.now += 1s;
       },
       kPlan},
      {"forced, and the pin was never written",
       [](auto& s) {
         s.Waits();
         s.schedule.waits = false;
         s.Web() = {.name = "db", .method = DrainMethod::kKeep, .keep = true};
         s.now = Time(45s);
         s.answered = true;
       },
       kGiveUp},
      {"replacements starting", [](auto& s) { s.Drained(); }, kWait},
      {"complete",
       [](auto& s) {
         s.Drained();
         s.complete = true;
       },
       kRemoveRecord},
      {"complete, move open",
       [](auto& s) {
         s.Drained();
         s.complete = s.moves_open = true;
       },
       kWait},
      {"just stuck",
       [](auto& s) {
         s.Drained();
         s.stuck_since = s.now;
       },
       kWait},
      {"long stuck",
       [](auto& s) {
         s.Drained();
         s.stuck_since = s.now - 3s;
       },
       kRemoveRecord},
      {"timed out",
       [](auto& s) {
         s.Drained();
         s.answered = true;
       },
       kRemoveRecord},
      {"record removed",
       [](auto& s) {
         s.Drained();
         s.complete = true;
         s.own.records = {};
       },
       kAnswer},
      {"node removed",
       [](auto& s) {
         s.node = nullptr;
         s.complete = true;
       },
       kAnswer},
  };
  for (const auto& one : cases) {
    DrainScene scene;
    one.change(scene);
    const auto action = NextDrainAction(scene);
    EXPECT_EQ(action.kind, one.action) << one.name;
    EXPECT_EQ(action.delay > 0s, action.kind == kWait) << one.name;
    std::string warnings;
    for (const auto& interruption : action.interruptions) warnings += interruption.warning;
    EXPECT_EQ(warnings, one.warnings) << one.name;
  }
}

TEST(ScheduleDrain, AResumedDrainHasTwoMarginsAtLeastAndItsTimeoutAtMost) {
  EXPECT_EQ(ScheduleDrain(Time(), 45s, 30s).deadline, Time(30s));
  EXPECT_EQ(ScheduleDrain(Time(), 45s, -1h).deadline, Time(20s));
  EXPECT_EQ(ScheduleDrain(Time(), 45s, 1h).deadline, Time(45s));
}

}  // namespace
}  // namespace swarmctl::planning
