#include "stack/convergence.hpp"

#include <gmock/gmock.h>

#include "state/move_record.hpp"

namespace swarmctl::stack {
namespace {

using std::chrono::seconds;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Rollout : public testing::Test {
 protected:
  json::object Template(const std::string& image) const {
    return {{"ContainerSpec", json::object{{"Image", image}}}, {"RestartPolicy", restart_policy}};
  }

  void Monitor(seconds period) {
    ObjectAt(ObjectAt(service.raw, "Spec"), "UpdateConfig")["Monitor"] = Duration(period).count();
  }

  // The task ends, and Swarm makes a successor that waits out the restart delay.
  void AddEndedAndResting(const std::string& end) {
    AddTask(1, end);
    AddTask(1, "ready")["DesiredState"] = "ready";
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
        {"CreatedAt", FormatTimestamp(WallTime(seconds(60 + serial)))},
        {"Spec", Template(image)},
        {"DesiredState", stopped ? "shutdown" : "running"},
        {"Status", {{"State", state}, {"Err", state == "failed" ? "exit of " + image : ""}}}});
  }

  // As a new leader does, to every task that there is.
  void FailOver() {
    const json::object network{{"Version", {{"Index", ++serial}}},
                               {"CreatedAt", FormatTimestamp(WallTime())},
                               {"UpdatedAt", FormatTimestamp(WallTime(seconds(60 + serial)))}};
    for (auto& task : stack_tasks.by_service["s"]) {
      task["NetworksAttachments"] = json::array{json::object{{"Network", network}}};
    }
  }

  void LastTaskIs(const std::string& state) {
    ObjectAt(stack_tasks.by_service["s"].back(), "Status")["State"] = state;
  }

  // What the watch says after this much more time.
  std::string After(seconds passed) {
    const auto verdict = watch.Observe(service, stack_tasks, now += passed);
    return std::array{"waiting: ", "converged: ", "failed: ", "kept: ", "crashing: "}.at(
               verdict.state) +
           verdict.text;
  }

  json::object restart_policy;
  Live service{Kind::kService, {{"ID", "s"}}};
  StackTasks stack_tasks{.read_at = WallTime(std::chrono::hours(1))};
  RolloutWatch watch{nullptr, stack_tasks, {.written = true}};
  Time now;
  int serial = 0;
};

TEST_F(Rollout, NewTasksMustKeepRunning) {
  Want(1);
  EXPECT_EQ(After(seconds(0)), "waiting: 0/1 running");
  AddTask(1, "running");
  EXPECT_EQ(After(seconds(9)), "waiting: 1/1 running, and must stay up for 5s");
  stack_tasks.by_service.clear();
  AddTask(1, "failed");
  AddTask(1, "running");
  EXPECT_EQ(After(seconds(9)),
            "waiting: 1/1 running, and must stay up for 5s; a task failed: exit of new");
  EXPECT_EQ(After(seconds(5)), "converged: 1/1 running");
}

TEST_F(Rollout, SwarmsCompletedIsNotHealth) {
  Want(1);
  Monitor(seconds(40));
  Status("completed");
  AddTask(1, "running");
  After(seconds(0));
  EXPECT_EQ(After(seconds(39)), "waiting: 1/1 running, and must stay up for 40s");
  EXPECT_EQ(After(seconds(1)), "converged: 1/1 running");
}

TEST_F(Rollout, ATaskThatRanBeforeIsWatchedOnlyForTheRestOfItsTime) {
  Want(1);
  Monitor(seconds(40));
  ObjectAt(AddTask(1, "running"), "Status")["Timestamp"] =
      FormatTimestamp(stack_tasks.read_at - seconds(30));
  watch = RolloutWatch(&service, stack_tasks, {});
  After(seconds(0));
  EXPECT_THAT(After(seconds(9)), StartsWith("waiting"));
  EXPECT_THAT(After(seconds(1)), StartsWith("converged"));
}

TEST_F(Rollout, ACrashLoopEndsTheWaitOnlyIfWhatItNeedsWasThere) {
  for (const bool impatient : {false, true}) {
    for (const std::string end : {"failed", "complete"}) {
      Want(1);
      stack_tasks.by_service.clear();
      watch = RolloutWatch(nullptr, stack_tasks, {.written = true, .impatient = impatient});
      AddTask(1, end);
      AddEndedAndResting(end);
      EXPECT_THAT(After(seconds(9)),
                  StartsWith("waiting: 0/1 running (waiting to restart); a task"));
      stack_tasks.by_service["s"].pop_back();
      AddEndedAndResting(end);
      EXPECT_THAT(After(seconds(9)),
                  StartsWith(impatient ? "crashing: its tasks keep" : "waiting"));
    }
  }
}

TEST_F(Rollout, ATaskThatRestsAfterACleanEndHasConverged) {
  restart_policy["Delay"] = Duration(std::chrono::hours(1)).count();
  Want(1);
  AddEndedAndResting("complete");
  EXPECT_EQ(After(seconds(0)), "converged: 1/1 completed");
}

TEST_F(Rollout, ATaskThatRestsAfterAFailureFailsIfItsTurnComesTooLate) {
  restart_policy["Delay"] = Duration(std::chrono::hours(1)).count();
  Want(1);
  AddEndedAndResting("failed");
  EXPECT_THAT(After(seconds(0)), StartsWith("waiting"));
  watch = RolloutWatch(nullptr, stack_tasks, {.deadline = now + seconds(600)});
  EXPECT_EQ(After(seconds(0)),
            "failed: a task failed, and is restarted only after 1h: exit of new");
}

TEST_F(Rollout, AServerThatEndsCleanlyUntilSwarmGivesUpHasFailed) {
  Want(1);
  AddTask(1, "complete");
  EXPECT_THAT(After(seconds(0)), HasSubstr("will not be restarted: it ended with status 0"));
}

TEST_F(Rollout, WhatOthersWaitToCompleteMustEnd) {
  Want(1);
  watch = RolloutWatch(nullptr, stack_tasks, {.must_complete = true});
  AddTask(1, "running");
  After(seconds(0));
  EXPECT_EQ(After(seconds(60)), "waiting: 1/1 running, and yet to complete");
  stack_tasks.by_service.clear();
  AddEndedAndResting("complete");
  EXPECT_EQ(After(seconds(0)), "converged: 1/1 completed");
}

TEST_F(Rollout, AJobThatTriesAgainOnAnotherNodeHasNotGivenUp) {
  Want(1);
  ObjectAt(service.raw, "Spec")["Mode"] =
      json::object{{"ReplicatedJob", {{"TotalCompletions", 1}}}};
  AddTask(0, "failed");
  AddTask(0, "running")["NodeID"] = "other";
  EXPECT_THAT(After(seconds(0)), StartsWith("waiting"));
}

TEST_F(Rollout, AStartFirstUpdateShowsTheOldTasksThatServe) {
  Want(2);
  AddTask(1, "running", "old");
  AddTask(2, "running", "old");
  AddTask(1, "starting");
  EXPECT_EQ(After(seconds(0)), "waiting: 0/2 running (starting), and 2 old still serving");
}

TEST_F(Rollout, ATaskThatWasStartingAtAFailoverFailsItAtOnce) {
  Want(1);
  ObjectAt(service.raw, "Spec")["Name"] = "web";
  AddTask(1, "starting");
  After(seconds(0));
  FailOver();
  LastTaskIs("running");
  Status("completed");
  EXPECT_THAT(After(seconds(1)), AllOf(StartsWith("failed: the leader changed while task 1 was"),
                                       HasSubstr("`docker service update --force web`")));
}

TEST_F(Rollout, AFailoverCastsNoDoubtOnTasksThatStartedBeforeOrAfterIt) {
  Want(4);
  AddTask(1, "running");
  FailOver();
  watch = RolloutWatch(&service, stack_tasks, {.written = true});
  AddTask(2, "running");
  AddTask(3, "pending");
  After(seconds(0));
  FailOver();
  After(seconds(1));
  LastTaskIs("running");
  AddTask(4, "running");
  After(seconds(1));
  EXPECT_EQ(After(seconds(5)), "converged: 4/4 running");
}

TEST_F(Rollout, ASecondFailoverCanStillCatchATaskThatWaitedOutTheFirst) {
  Want(1);
  AddTask(1, "pending");
  FailOver();
  After(seconds(0));
  FailOver();
  LastTaskIs("running");
  EXPECT_THAT(After(seconds(1)), StartsWith("failed: the leader changed"));
}

TEST_F(Rollout, AFailoverCannotCutShortAHealthCheckThatIsTurnedOff) {
  Want(1);
  auto& spec = ObjectAt(ObjectAt(service.raw, "Spec"), "TaskTemplate");
  ObjectAt(ObjectAt(spec, "ContainerSpec"), "Healthcheck")["Test"] = json::array{"NONE"};
  AddTask(1, "running")["Spec"] = spec;
  FailOver();
  After(seconds(0));
  EXPECT_EQ(After(seconds(5)), "converged: 1/1 running");
}

TEST_F(Rollout, AServiceThatIsKeptForItsNodeIsNotWaitedFor) {
  Want(1);
  auto& spec = ObjectAt(service.raw, "Spec");
  spec = state::WithMove(spec, {.step = state::MoveStep::kKeep, .from = {{"n1"}}, .replicas = 1});
  stack_tasks.hostnames["n1"] = "w1";
  AddTask(1, "running")["DesiredState"] = "shutdown";
  AddTask(1, "pending");
  // A drain that comes between our write and its rollout leaves the new spec untried.
  EXPECT_THAT(After(seconds(0)), StartsWith("failed: kept for w1"));

  watch = RolloutWatch(&service, stack_tasks, {});
  EXPECT_THAT(After(seconds(0)),
              StartsWith("kept: kept for w1 with its local data, and not running"));
  LastTaskIs("running");
  After(seconds(0));
  EXPECT_EQ(After(seconds(5)), "converged: 1/1 running");
}

TEST_F(Rollout, OldTasksDoNotCountBeforeSwarmHasBegun) {
  Want(1);
  AddTask(1, "running", "old");
  After(seconds(0));
  EXPECT_EQ(After(seconds(60)), "waiting: 0/1 running, and 1 old still serving");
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
  watch = RolloutWatch(&service, stack_tasks, {.written = true});
  AddTask(1, "failed");
  AddTask(1, "running", "old");
  Status("rollback_completed");
  EXPECT_EQ(After(seconds(0)), "failed: rolled back; a task failed: exit of new");
}

TEST_F(Rollout, AnEarlierRollbackIsNotOurs) {
  Want(1);
  AddTask(1, "running");
  Status("rollback_completed");
  watch = RolloutWatch(&service, stack_tasks, {});
  EXPECT_EQ(After(seconds(0)), "converged: 1/1 running");
}

TEST_F(Rollout, TheRolloutOfAnInterruptedRunIsOurs) {
  Want(1);
  Status("updating");
  watch = RolloutWatch(&service, stack_tasks, {});
  Status("paused");
  EXPECT_EQ(After(seconds(0)), "failed: paused");
}

TEST_F(Rollout, APauseForACleanExitFailsOnlyIfASlotIsLeftBehind) {
  restart_policy["Condition"] = "none";
  Want(2);
  Status("paused");
  AddTask(1, "complete");
  AddTask(2, "complete", "old");
  EXPECT_EQ(After(seconds(0)), "failed: paused");
  AddTask(2, "starting");
  EXPECT_EQ(After(seconds(0)), "waiting: 1/2 completed (starting)");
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

constexpr auto kPortInUse = "no suitable node (host-mode port already in use on 1 node)";
constexpr auto kNoMemory = "no suitable node (insufficient resources on 2 nodes)";

// The service "web", which publishes port 80 on its hosts.
class StalledRollout : public Rollout {
 protected:
  StalledRollout() {
    Want(1);
    Spec()["Name"] = "web";
    Spec()["EndpointSpec"] = HostPort(80);
  }

  static json::object HostPort(int port) {
    const json::object one{{"Protocol", "tcp"}, {"PublishedPort", port}, {"PublishMode", "host"}};
    return {{"Ports", json::array{one}}};
  }

  json::object& Spec() { return ObjectAt(service.raw, "Spec"); }
  json::object& Policy() { return ObjectAt(Spec(), "UpdateConfig"); }
  void MakeGlobal() { Spec()["Mode"] = json::object{{"Global", json::object()}}; }

  // Slot 0 is that of a global service, on the node n0.
  json::object& AddServing(int slot, const std::string& image = "new", int port = 80) {
    auto& task = AddTask(slot, "running", image);
    ObjectAt(task, "Status")["PortStatus"] = HostPort(port);
    return task;
  }

  void AddUnplaced(int slot, const std::string& why) {
    auto& task = AddTask(slot, "pending");
    ObjectAt(task, "Status")["Err"] = why;
    if (slot != 0) task.erase("NodeID");
  }

  // Looks every second, until the watch has decided or this much time has passed.
  std::string Within(seconds limit) {
    auto said = After(seconds(0));
    while (limit-- > seconds(0) && said.starts_with("waiting")) said = After(seconds(1));
    return said;
  }
};

TEST_F(StalledRollout, ARollbackThatMadeTwoTasksForOneHostPortFails) {
  MakeGlobal();
  AddTask(0, "failed", "bad");
  AddServing(0);
  AddUnplaced(0, kPortInUse);
  Status("rollback_started");
  EXPECT_THAT(Within(seconds(20)),
              AllOf(StartsWith("failed: its rollback is stuck: task 3 "), HasSubstr(kPortInUse),
                    HasSubstr("docker service update --force web"), HasSubstr("exit of bad")));
}

TEST_F(StalledRollout, TheNextApplyOfThatServiceFailsToo) {
  MakeGlobal();
  AddServing(0);
  AddUnplaced(0, kPortInUse);
  Status("rollback_started");
  watch = RolloutWatch(&service, stack_tasks, {});
  EXPECT_THAT(Within(seconds(20)), AllOf(StartsWith("failed: "), HasSubstr("--force web")));
}

TEST_F(StalledRollout, AStartFirstUpdateThatItsOwnTaskBlocksFails) {
  Policy()["Order"] = "start-first";
  Status("updating");
  for (const auto* why : {kPortInUse, "no suitable node (max replicas per node limit exceed)"}) {
    stack_tasks = {};
    watch = RolloutWatch(nullptr, stack_tasks, {.written = true});
    AddServing(1, "old");
    AddUnplaced(1, why);
    EXPECT_THAT(Within(seconds(20)),
                AllOf(StartsWith("failed: its update is stuck: task "), HasSubstr(why),
                      HasSubstr("--force --update-order stop-first web")));
  }
}

TEST_F(StalledRollout, ARollbackDoesNotWaitForRoom) {
  AddUnplaced(1, kNoMemory);
  Status("rollback_started");
  EXPECT_THAT(Within(seconds(20)),
              AllOf(StartsWith("failed: its rollback is stuck: task 1 "), HasSubstr(kNoMemory)));
}

TEST_F(StalledRollout, AnUpdateThatLeavesOldTasksAloneFailsButNotBetweenBatches) {
  Want(2);
  Policy()["Delay"] = Duration(seconds(100)).count();
  AddServing(1);
  AddServing(2, "old");
  Status("updating");
  EXPECT_THAT(Within(seconds(110)), StartsWith("waiting"));
  EXPECT_THAT(Within(seconds(20)),
              AllOf(StartsWith("failed: its update is stuck: task 2 "), HasSubstr("--force web")));
}

TEST_F(StalledRollout, AnUpdateThatSwarmNeverClosesIsJudgedByItsTasks) {
  Policy()["Monitor"] = Duration(seconds(100)).count();
  AddServing(1);
  Status("updating");
  EXPECT_THAT(Within(seconds(110)), StartsWith("waiting"));
  EXPECT_EQ(Within(seconds(20)), "converged: 1/1 running");
}

TEST_F(StalledRollout, ARollbackThatSwarmNeverClosesIsStillAFailure) {
  AddServing(1);
  Status("rollback_started");
  EXPECT_EQ(Within(seconds(30)), "failed: rolled back");
}

TEST_F(StalledRollout, ATaskThatIsStoppingMayFreeThePort) {
  MakeGlobal();
  AddServing(0, "old")["DesiredState"] = "shutdown";
  AddUnplaced(0, kPortInUse);
  for (const auto* status : {"updating", "rollback_started"}) {
    Status(status);
    EXPECT_THAT(Within(seconds(300)), StartsWith("waiting"));
  }
}

TEST_F(StalledRollout, ANewServiceWaitsForRoom) {
  Want(2);
  AddServing(1);
  AddUnplaced(2, kPortInUse);
  EXPECT_THAT(Within(seconds(300)), StartsWith("waiting"));
}

TEST_F(StalledRollout, AnUpdateWaitsForRoomThatOthersCanGive) {
  Policy()["Order"] = "start-first";
  Status("updating");
  for (const auto& [old_port, why] : std::vector<std::pair<int, std::string>>{
           {80, kNoMemory},
           {81, kPortInUse},
           {80, "no suitable node (host-mode port already in use on 2 nodes)"},
           {80, "(host-mode port already in use on 1 node; insufficient resources on 1 node)"},
           {80, "(host-mode port already in use on 1 node; 1 node not available for new tasks)"}}) {
    stack_tasks = {};
    AddServing(1, "old", old_port);
    AddUnplaced(1, why);
    EXPECT_THAT(Within(seconds(300)), StartsWith("waiting")) << why;
  }
}

TEST_F(StalledRollout, AnUpdateWaitsForANodeThatMayComeBackAndSaysSo) {
  Want(2);
  AddTask(1, "assigned");
  AddServing(2, "old");
  stack_tasks.down_nodes = {"n1"};
  Status("updating");
  EXPECT_THAT(Within(seconds(300)),
              AllOf(StartsWith("waiting"), HasSubstr("task 1 is on a node that is down")));
}

TEST_F(StalledRollout, TimeWithoutAManagerIsNotAStall) {
  AddServing(1, "old");
  Status("updating");
  After(seconds(0));
  EXPECT_THAT(After(seconds(90)), StartsWith("waiting"));
}

}  // namespace
}  // namespace swarmctl::stack
