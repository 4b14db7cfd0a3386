#include "planning/model/admission.hpp"

#include <gtest/gtest.h>
#include <functional>

#include "planning/balance/force_update.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

// A healthy service with two tasks on w1, one of which is to move.
struct Request {
  state::Service service;
  Move move;
  AdmissionFacts facts;
};

struct AdmissionCase {
  const char* name;
  std::function<void(Request&)> change;
  // What Admit says to a `minimal` pass, to a force-update and to a drain. Null is a yes.
  const char* pass;
  const char* force_update;
  const char* drain;
};

TEST(Admit, AnswersEachKindOfMoveByItsOwnRules) {
  using state::Rollout;
  using namespace std::chrono_literals;
  const Move tied{.service = {"other"}, .candidates = {{"w2"}, {"w3"}}};
  const auto nights = std::make_shared<state::Window>(state::Window::Parse("01:00-05:00").value());
  const std::vector<AdmissionCase> cases{
      {"healthy", [](auto&) {}, nullptr, nullptr, nullptr},
      {"cancelled", [](auto& r) { r.facts.cancelled = true; }, "cancelled", "cancelled", nullptr},
      {"draining", [](auto& r) { r.facts.draining = true; }, "drain_in_progress",
       "drain_in_progress", nullptr},
      {"no room", [](auto& r) { r.facts.budget = MoveBudget(); }, "too_many_moves",
       "too_many_moves", nullptr},
      {"ordered already", [](auto& r) { r.facts.budget = {{r.move}, 1}; }, "move_in_progress",
       "move_in_progress", nullptr},
      {"steered beside a tie",
       [&](auto& r) {
         r.move.steering.ignore_spread = true;
         r.facts.budget = {{tied}, 1};
       },
       nullptr, nullptr, nullptr},
      {"the same by memory",
       [&](auto& r) {
         r.move.steering.ignore_spread = true;
         r.facts.budget = {{tied}, 1, true};
       },
       "move_in_progress", "move_in_progress", nullptr},
      {"paused by an operator",
       [](auto& r) { r.facts.rules = RulesAt({}, {}, {.paused = true}, false); }, "paused",
       "paused", nullptr},
      {"outside the window",
       [&](auto& r) { r.facts.rules = RulesAt({}, {.window = *nights}, {}, false); },
       "outside_window", "outside_window", nullptr},
      {"outside its own window",
       [&](auto& r) {
         r.service.window = nights;
         r.facts.rules = AutomaticRules();
       },
       "outside_window", "outside_window", nullptr},
      {"the same in a manual pass", [&](auto& r) { r.service.window = nights; }, nullptr, nullptr,
       nullptr},
      {"over budget",
       [](auto& r) {
         r.facts.rules =
             RulesAt({}, {.max_moves_per_hour = 1}, {.moves = {{.counted = true}}}, false);
       },
       "over_budget", "over_budget", nullptr},
      {"out of time", [](auto& r) { r.facts.out_of_time = true; }, nullptr, nullptr, "out_of_time"},
      {"failed twice", [](auto& r) { r.facts.failed_moves = 2; }, nullptr, nullptr, nullptr},
      {"failed thrice", [](auto& r) { r.facts.failed_moves = 3; }, "moves_failed", "moves_failed",
       "moves_failed"},
      {"opted out", [](auto& r) { r.service.rebalance_label = false; }, "opted_out", "opted_out",
       nullptr},
      {"global", [](auto& r) { r.service.mode = state::Mode::kGlobal; }, "global", "global",
       "global"},
      {"job", [](auto& r) { r.service.mode = state::Mode::kJob; }, "job", "job", "job"},
      {"unreadable", [](auto& r) { r.service.unreadable = "why"; }, "unreadable_label",
       "unreadable_label", "unreadable_label"},
      {"no replicas", [](auto& r) { r.service.replicas = 0; }, "zero_replicas", "zero_replicas",
       "zero_replicas"},
      {"moving", [](auto& r) { r.service.move = std::make_shared<state::OpenMove>(); },
       "move_in_progress", "move_in_progress", "move_in_progress"},
      {"rolling", [](auto& r) { r.service.rollout = Rollout::kRunning; }, "rollout_in_progress",
       "rollout_in_progress", "rollout_in_progress"},
      {"paused", [](auto& r) { r.service.rollout = Rollout::kPaused; }, "rollout_paused",
       "rollout_paused", "rollout_paused"},
      {"rolled back", [](auto& r) { r.service.rollout = Rollout::kRolledBack; }, nullptr, nullptr,
       nullptr},
      {"local data",
       [](auto& r) {
         r.service.local_data = "v";
         r.service.overlap_label = true;
         r.facts.allow_interruption = true;
       },
       "local_data", "local_data", nullptr},
      {"data that may be left",
       [](auto& r) {
         r.service.local_data = "v";
         r.service.local_data_label = state::LocalData::kMove;
       },
       "local_data", nullptr, nullptr},
      {"the same, and its update would share the volume",
       [](auto& r) {
         r.service.local_data = "v";
         r.service.mounts = {{.name = "v"}};
         r.service.starts_first = true;
         r.service.local_data_label = state::LocalData::kMove;
       },
       "local_data", "overlap_not_allowed", nullptr},
      {"degraded", [](auto& r) { r.facts.ready = 1; }, "degraded", nullptr, nullptr},
      {"never restarts, and was scaled down",
       [](auto& r) {
         r.service.restarts = false;
         r.service.replicas = r.facts.ready = 1;
         r.service.overlap_label = true;
       },
       nullptr, "never_restarts", nullptr},
      {"no overlap", [](auto& r) { r.service.uses_slot = r.move.stop_first = true; },
       "uses_task_slot", nullptr, nullptr},
      {"may interrupt",
       [](auto& r) { r.service.uses_slot = r.move.stop_first = r.facts.allow_interruption = true; },
       nullptr, nullptr, nullptr},
      {"but for a host port",
       [](auto& r) {
         r.service.uses_slot = r.move.stop_first = r.facts.allow_interruption = true;
         r.service.host_ports = {"80/tcp"};
       },
       "host_port", nullptr, nullptr},
      {"kept",
       [](auto& r) {
         r.service.move =
             std::make_shared<state::OpenMove>(state::OpenMove{{.step = state::MoveStep::kKeep}});
       },
       "kept", "kept", "kept"},
      {"a label that makes no sense", [](auto& r) { r.service.bad_label = "why"; }, "bad_label",
       "bad_label", nullptr},
      {"labelled to keep its data",
       [](auto& r) {
         r.service.local_data = "v";
         r.service.local_data_label = state::LocalData::kKeep;
         r.service.rebalance_label = true;
       },
       "local_data", "local_data", nullptr},
      {"just deployed",
       [](auto& r) {
         r.service.rollback.unsaved = true;
         r.facts.since_update = 9s;
       },
       "just_deployed", "just_deployed", nullptr},
      {"deployed a while ago",
       [](auto& r) {
         r.service.rollback.unsaved = true;
         r.facts.since_update = 10s;
       },
       nullptr, nullptr, nullptr},
      {"a task is stopping",
       [](auto& r) {
         r.facts.hides_stopping_task = true;
         r.facts.since_update = 20s;
       },
       "task_stopping", "task_stopping", "task_stopping"},
      {"a task never stops",
       [](auto& r) {
         r.facts.hides_stopping_task = true;
         r.facts.since_update = 1min;
       },
       nullptr, nullptr, nullptr},
      {"task gone", [](auto& r) { r.move.from = {"w2"}; }, "plan_outdated", nullptr, nullptr},
      {"order changed", [](auto& r) { r.move.stop_first = true; }, "plan_outdated", nullptr,
       nullptr},
      {"would evict", [](auto& r) { r.move.steering.excluded = {{"w1"}}; }, "plan_outdated",
       nullptr, nullptr},
  };
  for (const auto& one : cases) {
    test::Sketch cluster(3);
    Request request{cluster.Add("web", {2}), {.service = {"web"}, .from = {"w1"}}, {.ready = 2}};
    one.change(request);
    const state::Workload workload{request.service, cluster.tasks};
    request.facts.workload = &workload;
    const auto answer = [&](MoveReason reason) {
      request.move.reason = reason;
      const auto refusal = Admit(request.move, request.facts);
      return refusal ? Name(*refusal).data() : nullptr;
    };
    EXPECT_STREQ(answer(MoveReason::kTaskCount), one.pass) << one.name;
    EXPECT_STREQ(answer(MoveReason::kForceUpdate), one.force_update) << one.name;
    EXPECT_STREQ(answer(MoveReason::kDrain), one.drain) << one.name;
  }
}

TEST(Admit, AForceUpdateGivesOnlyAdviceThatHelpsUnderItsStrategy) {
  test::Sketch cluster(3);
  state::Workload workload{cluster.Add("web", {2}), {}};
  workload.tasks = cluster.tasks;
  workload.service.restarts = false;
  workload.service.replicas = 1;
  const auto choice = ChooseForceUpdates(
      {.workloads = {std::make_shared<const state::Workload>(std::move(workload))}}, {});
  ASSERT_EQ(choice.skipped.size(), 1U);
  EXPECT_EQ(choice.skipped[0].advice, UsualAdvice(SkipReason::kNeverRestarts));
}

TEST(Admit, WithoutAServiceOnlyTheRulesForAllAreAsked) {
  EXPECT_EQ(Admit({}, {}), std::nullopt);
  EXPECT_EQ(Admit({}, {.draining = true}), SkipReason::kDrainInProgress);
}

}  // namespace
}  // namespace swarmctl::planning
