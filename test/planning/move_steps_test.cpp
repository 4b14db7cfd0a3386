#include "planning/move/move_steps.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <functional>

#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;
using state::MoveStep;
using state::TaskState;

// One of two tasks is moving from w1. The extra replica has been added, and is starting on w2.
struct MoveScene {
  MoveScene() {
    auto& service = cluster.Add("web", {2, 1});
    service.replicas = 2;
    service.move = move;
    Record() = {
        .from = {{"w1"}}, .count = 1, .on_source = 2, .replicas = 2, .extra = 1, .ready = 2};
    Record().deadline = WallTime() + 5min;
    New().state = TaskState::kStarting;
  }

  std::shared_ptr<state::OpenMove> move = std::make_shared<state::OpenMove>();

  state::Service& Web() { return cluster.services.front(); }
  state::MoveRecord& Record() const { return move->record; }
  state::Task& Old() { return cluster.tasks[0]; }
  state::Task& New() { return cluster.tasks[2]; }
  void Healthy() { New().state = TaskState::kRunning; }
  void Failed() {
    New().state = TaskState::kPreparing;
    New().error = "no such image";
  }
  void At(MoveStep step) {
    Healthy();
    Record().step = step;
    if (step == MoveStep::kRetire) Record().extra = 0;
  }
  // Gives the slot a second task that fits nowhere, as Swarm does under a mark.
  void Mark(std::int64_t slot) {
    cluster.tasks.push_back({.service = {"web"},
                             .slot = slot,
                             .desired = TaskState::kRunning,
                             .state = TaskState::kPending});
  }
  void Retired(TaskState state) {
    At(MoveStep::kRetire);
    Old().desired = TaskState::kRemove;
    Old().state = state;
  }
  void Draining() { leaving = {{"w1"}}; }
  // The replacement runs, and has no health check, so it must stay up for 10 s.
  void Soaking(Duration up) {
    Healthy();
    Record().proven_until = WallTime();
    New().id = {"new"};
    New().created = WallTime() + 1s;
    up_for[New().id] = up;
  }

  // "wait", "end", or the step that is written; then what else matters.
  std::string Next() const {
    const state::Store store(cluster.nodes, cluster.services, cluster.tasks);
    const auto action =
        NextMoveAction({*store.Find(state::ServiceId{"web"}), store, unchanged_for, late, cancelled,
                        intent, leaving, overdue, may_overlap, false, up_for});
    if (const auto* wait = std::get_if<WaitFor>(&action)) {
      if (wait->cause == WaitFor::Cause::kSoak) return "soak";
      return wait->cause == WaitFor::Cause::kRollout ? "wait for rollout" : "wait";
    }
    if (const auto* end = std::get_if<EndMove>(&action))
      return end->abandoned ? "end: " + end->abandoned->Text() : "end";
    const auto& [record, pause, harm] = std::get<WriteMove>(action);
    return fmt::format("{} +{}{}{}{}{}", Name(record.step), record.extra,
                       pause.empty() ? "" : ", pausing", record.forced ? ", forced" : "",
                       harm ? fmt::format(", {}", Name(harm->kind)) : "",
                       record.abandoned ? ": " + record.abandoned->Text() : "");
  }

  test::Sketch cluster{3};
  Duration unchanged_for = 5s;
  bool late = false;
  bool cancelled = false;
  std::optional<Steering> intent;
  std::set<state::NodeId> leaving;
  std::set<state::NodeId> overdue;
  bool may_overlap = false;
  std::map<state::TaskId, Duration> up_for;
};

struct MoveCase {
  const char* name;
  std::function<void(MoveScene&)> change;
  const char* action;
};

TEST(NextMoveAction, FollowsTheTable) {
  const auto probing = [](MoveScene& s) {
    s.cluster.tasks.pop_back();
    s.Record().step = MoveStep::kTrial;
    s.Record().extra = 0;
    s.intent = {{{"w3"}}};
  };
  const auto owner = [](MoveScene& s, state::Rollout rollout) {
    s.Healthy();
    s.move->overwritten = true;
    s.Web().rollout = rollout;
  };
  const auto evicting = [](MoveScene& s) {
    s.At(MoveStep::kEvict);
    s.Record().kind = state::MoveKind::kStopFirst;
    s.Record().edits.excluded = {{"w1"}};
    s.Record().extra = 0;
  };
  const std::vector<MoveCase> cases{
      {"probing",
       [&](auto& s) {
         probing(s);
         s.unchanged_for = 100ms;
       },
       "wait"},
      {"probed", probing, "add +1"},
      {"probe finds a twin",
       [&](auto& s) {
         probing(s);
         s.Mark(1);
       },
       "retire +0: a placement change would restart it, as after a new registry credential"},
      {"probe of an earlier leader",
       [&](auto& s) {
         probing(s);
         s.intent.reset();
       },
       "retire +0: interrupted before it began"},
      {"starting", [](auto&) {}, "wait"},
      {"steered and placed", [](auto& s) { s.Record().edits.ignore_spread = true; }, "add +1"},
      {"healthy", [](auto& s) { s.Healthy(); }, "mark +1, pausing"},
      {"soaking", [](auto& s) { s.Soaking(9s); }, "soak"},
      {"soaking past the recorded deadline",
       [](auto& s) {
         s.Soaking(9s);
         s.Record().deadline = {};
       },
       "add +1"},
      {"in a drain, one of two has no address",
       [](auto& s) {
         s.Draining();
         s.Record().extra = s.Record().count = 2;
         s.cluster.tasks.push_back({.service = {"web"},
                                    .slot = 4,
                                    .desired = TaskState::kRunning,
                                    .created = WallTime() - 4s});
         s.unchanged_for = 4s;
       },
       "add +1"},
      {"soaked", [](auto& s) { s.Soaking(10s); }, "mark +1, pausing"},
      {"a soak outlasts the timeout",
       [](auto& s) {
         s.Soaking(9s);
         s.late = true;
       },
       "soak"},
      {"started during a failover",
       [](auto& s) {
         s.Soaking(1h);
         s.New().network_version = s.Record().since + 1;
       },
       "mark +1: the leader changed while its replacement was starting"},
      {"failed", [](auto& s) { s.Failed(); }, "mark +1: no such image"},
      {"late", [](auto& s) { s.late = true; }, "mark +1: the new task was not ready in time"},
      {"cancelled", [](auto& s) { s.cancelled = true; }, "mark +1: cancelled"},
      {"fits nowhere",
       [](auto& s) {
         s.Failed();
         s.New().node = {};
       },
       "retire +0: no such image"},
      {"placed on the source",
       [](auto& s) {
         s.New().node = {"w1"};
         s.Old().state = TaskState::kStarting;
       },
       "mark +1, pausing: the new task landed on the source"},
      {"scaled by its owner", [](auto& s) { s.Record().extra = 0; },
       "retire +0: the service was scaled meanwhile"},
      {"owner's rollout", [&](auto& s) { owner(s, state::Rollout::kRunning); }, "wait for rollout"},
      {"owner's paused rollout", [&](auto& s) { owner(s, state::Rollout::kPaused); },
       "wait for rollout"},
      {"owner wrote over a mark",
       [&](auto& s) {
         owner(s, state::Rollout::kRunning);
         s.Record().step = MoveStep::kMark;
         s.Record().edits.unplaceable = true;
       },
       "add +1"},
      {"a drain does not give up",
       [](auto& s) {
         s.Draining();
         s.Failed();
         s.late = true;
       },
       "wait"},
      {"a drain's replacements have left their node no address",
       [](auto& s) {
         s.Draining();
         s.Failed();
         s.New().error = "node is missing network attachments, ip addresses may be exhausted";
         s.Record().extra = s.Record().count = 2;
         s.cluster.tasks.push_back(s.New());
         s.cluster.tasks.back().slot = 4;
       },
       "mark +2: node is missing network attachments, ip addresses may be exhausted"},
      {"a drain takes it over",
       [](auto& s) {
         s.Draining();
         s.may_overlap = true;
       },
       "add +2"},
      {"a drain's last call",
       [](auto& s) {
         s.Draining();
         s.overdue = s.leaving;
       },
       "mark +1, pausing, forced, interruption"},
      {"a drain shortens a soak",
       [](auto& s) {
         s.Soaking(4s);
         s.Draining();
         s.overdue = s.leaving;
       },
       "mark +1, pausing, forced, soak_shortened"},
      {"mark not shown yet",
       [](auto& s) {
         s.At(MoveStep::kMark);
         s.unchanged_for = 1s;
       },
       "wait"},
      {"mark never shown", [](auto& s) { s.At(MoveStep::kMark); }, "add +1"},
      {"marked",
       [](auto& s) {
         s.At(MoveStep::kMark);
         s.Mark(1);
       },
       "retire +0"},
      {"wrong slot marked",
       [](auto& s) {
         s.At(MoveStep::kMark);
         s.Mark(3);
       },
       "add +1"},
      {"replacement died under the mark",
       [](auto& s) {
         s.At(MoveStep::kMark);
         s.Mark(1);
         s.Failed();
       },
       "add +1"},
      {"evicting", evicting, "wait"},
      {"evicted",
       [&](auto& s) {
         evicting(s);
         s.Old().desired = TaskState::kShutdown;
       },
       "retire +0"},
      {"never evicted",
       [&](auto& s) {
         evicting(s);
         s.unchanged_for = 1min;
       },
       "retire +0: Swarm did not replace the task"},
      {"old task stopping", [](auto& s) { s.Retired(TaskState::kRunning); }, "wait"},
      {"old task stopped", [](auto& s) { s.Retired(TaskState::kShutdown); }, "end"},
      {"scale-down missed", [](auto& s) { s.At(MoveStep::kRetire); }, "add +1"},
      {"wrong task removed",
       [](auto& s) {
         s.At(MoveStep::kRetire);
         s.cluster.tasks.pop_back();
       },
       "end: the task did not leave"},
  };
  for (const auto& one : cases) {
    MoveScene scene;
    one.change(scene);
    EXPECT_EQ(scene.Next(), one.action) << one.name;
  }
}

}  // namespace
}  // namespace swarmctl::planning
