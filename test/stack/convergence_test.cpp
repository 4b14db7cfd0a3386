#include "stack/convergence.hpp"

#include <gmock/gmock.h>

#include "state/move_record.hpp"

namespace swarmctl::stack {
namespace {

using std::chrono::seconds;

class Rollout : public testing::Test {
 protected:
  static json::object Template(const std::string& image) {
    return {{"ContainerSpec", json::object{{"Image", image}}}};
  }

  void Want(int replicas, const std::string& image = "new") {
    auto& spec = ObjectAt(service.raw, "Spec");
    spec["TaskTemplate"] = Template(image);
    ObjectAt(ObjectAt(spec, "Mode"), "Replicated")["Replicas"] = replicas;
  }

  void Status(const std::string& state) {
    service.raw["UpdateStatus"] = {{"State", state}, {"StartedAt", "t"}, {"Message", state}};
  }

  json::object& AddTask(int slot, const std::string& state, const std::string& image = "new") {
    auto& tasks = stack_tasks.by_service["s"];
    const bool stopped = state == "failed" || state == "complete";
    return tasks.emplace_back(json::object{
        {"ID", std::to_string(++serial)},
        {"ServiceID", "s"},
        {"NodeID", "n" + std::to_string(slot)},
        {"Slot", slot},
        {"CreatedAt", FormatTimestamp(WallTime(seconds(serial)))},
        {"Spec", Template(image)},
        {"DesiredState", stopped ? "shutdown" : "running"},
        {"Status", {{"State", state}, {"Err", state == "failed" ? "exit of " + image : ""}}}});
  }

  // What the watch says after this much more time.
  std::string After(seconds passed) {
    const auto verdict = watch.Observe(service, stack_tasks, now += passed);
    return std::array{"waiting: ", "converged: ", "failed: "}.at(verdict.state) + verdict.text;
  }

  Live service{Kind::kService, {{"ID", "s"}}};
  StackTasks stack_tasks;
  RolloutWatch watch{nullptr, stack_tasks, true};
  Time now;
  int serial = 0;
};

TEST_F(Rollout, NewTasksMustKeepRunning) {
  Want(1);
  EXPECT_EQ(After(seconds(0)), "waiting: 0/1 running");
  AddTask(1, "running");
  EXPECT_EQ(After(seconds(9)), "waiting: 1/1 running");
  stack_tasks.by_service.clear();
  AddTask(1, "failed");
  AddTask(1, "running");
  EXPECT_EQ(After(seconds(9)), "waiting: 1/1 running; a task failed: exit of new");
  EXPECT_EQ(After(seconds(5)), "converged: 1/1 running");
}

TEST_F(Rollout, OldTasksDoNotCountBeforeSwarmHasBegun) {
  Want(1);
  AddTask(1, "running", "old");
  After(seconds(0));
  EXPECT_EQ(After(seconds(60)), "waiting: 0/1 running");
}

TEST_F(Rollout, ATaskThatOutlivedAFailedStartFirstUpdateCounts) {
  Want(1);
  AddTask(1, "running");
  AddTask(1, "failed", "bad");
  EXPECT_EQ(CountTasks(service, stack_tasks).running, 1);
}

TEST_F(Rollout, WaitsOutSwarmsOwnMonitoring) {
  Want(1);
  AddTask(1, "running");
  Status("updating");
  After(seconds(0));
  EXPECT_EQ(After(seconds(60)), "waiting: 1/1 running");
  Status("completed");
  EXPECT_EQ(After(seconds(0)), "converged: 1/1 running");
}

TEST_F(Rollout, BlamesOnlyATaskOfThisRollout) {
  Want(1, "old");
  AddTask(1, "failed", "old");
  watch = RolloutWatch(&service, stack_tasks, true);
  AddTask(1, "failed");
  AddTask(1, "running", "old");
  Status("rollback_completed");
  EXPECT_EQ(After(seconds(0)), "failed: rolled back; a task failed: exit of new");
}

TEST_F(Rollout, AnEarlierRollbackIsNotOurs) {
  Want(1);
  AddTask(1, "running");
  Status("rollback_completed");
  watch = RolloutWatch(&service, stack_tasks, false);
  EXPECT_EQ(After(seconds(0)), "converged: 1/1 running");
}

TEST_F(Rollout, TheRolloutOfAnInterruptedRunIsOurs) {
  Want(1);
  Status("updating");
  watch = RolloutWatch(&service, stack_tasks, false);
  Status("paused");
  EXPECT_EQ(After(seconds(0)), "failed: paused");
}

TEST_F(Rollout, APauseForACleanExitFailsOnlyIfASlotIsLeftBehind) {
  Want(2);
  Status("paused");
  AddTask(1, "complete");
  AddTask(2, "complete", "old");
  EXPECT_EQ(After(seconds(0)), "failed: paused");
  AddTask(2, "starting");
  EXPECT_EQ(After(seconds(0)), "waiting: 1/2 completed");
  stack_tasks.by_service["s"].pop_back();
  AddTask(2, "complete");
  EXPECT_EQ(After(seconds(0)), "converged: 2/2 completed");
}

TEST_F(Rollout, ATaskOnADownNodeOrBeyondTheCountIsNotConvergence) {
  Want(2);
  AddTask(1, "running");
  AddTask(2, "running");
  EXPECT_TRUE(CountTasks(service, stack_tasks).Enough());
  Want(1);
  EXPECT_FALSE(CountTasks(service, stack_tasks).Enough());
  Want(2);
  stack_tasks.down_nodes = {"n2"};
  EXPECT_FALSE(CountTasks(service, stack_tasks).Enough());
}

TEST_F(Rollout, TheExtraTaskOfAMoveIsNotWaitedFor) {
  Want(2);
  auto& spec = ObjectAt(service.raw, "Spec");
  spec = state::WithMove(
      spec,
      {.from = {{"n1"}}, .count = 1, .replicas = 2, .extra = 1, .deadline = WallTime(seconds(1))});
  AddTask(1, "running");
  AddTask(3, "starting");
  EXPECT_FALSE(CountTasks(service, stack_tasks).Enough());
  AddTask(2, "running");
  EXPECT_TRUE(CountTasks(service, stack_tasks).Enough());
}

TEST_F(Rollout, SomeoneElsesSpecIsNotOurSuccess) {
  Want(1);
  After(seconds(0));
  Want(1, "theirs");
  AddTask(1, "running", "theirs");
  EXPECT_EQ(After(seconds(60)), "failed: someone else has changed its spec");
}

}  // namespace
}  // namespace swarmctl::stack
