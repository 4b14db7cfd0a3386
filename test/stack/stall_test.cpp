#include "stack/rollout/stall.hpp"

#include <gmock/gmock.h>

#include "test/stack/rollout.hpp"

namespace swarmctl::stack {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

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
  watch = RolloutWatch(&service, Read(), {});
  EXPECT_THAT(Within(seconds(20)), AllOf(StartsWith("failed: "), HasSubstr("--force web")));
}

TEST_F(StalledRollout, AStartFirstUpdateThatItsOwnTaskBlocksFails) {
  Policy()["Order"] = "start-first";
  Status("updating");
  for (const auto* why : {kPortInUse, "no suitable node (max replicas per node limit exceed)"}) {
    tasks.clear();
    watch = RolloutWatch(nullptr, Read(), {.written = true});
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
    tasks.clear();
    AddServing(1, "old", old_port);
    AddUnplaced(1, why);
    EXPECT_THAT(Within(seconds(300)), StartsWith("waiting")) << why;
  }
}

TEST_F(StalledRollout, AnUpdateWaitsForANodeThatMayComeBackAndSaysSo) {
  Want(2);
  AddTask(1, "assigned");
  AddServing(2, "old");
  nodes["n1"].state = state::NodeState::kDown;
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
