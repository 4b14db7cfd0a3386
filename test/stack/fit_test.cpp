#include "stack/plan/fit.hpp"

#include "test/stack/planned.hpp"

namespace swarmctl::stack {
namespace {

using compose::Web;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Two nodes with 1 GiB each.
class Fit : public Planned {
 protected:
  void RunOn(const std::string& node) {
    const auto& live = cluster.services.at("demo_web");
    const auto& tasks = cluster.stack_tasks.by_service[live.Id()];
    PutTask({{"ID", std::to_string(tasks.size())},
             {"ServiceID", live.Id()},
             {"NodeID", node},
             {"Slot", tasks.size() + 1},
             {"Spec", LiveTask()},
             {"DesiredState", "running"},
             {"Status", {{"State", "running"}, {"PortStatus", LiveSpec()["EndpointSpec"]}}}});
  }

  std::string Verdicts(const std::string& text) {
    std::vector<state::Node> nodes;
    for (const auto* name : {"n1", "n2"}) {
      nodes.push_back({.id = {name},
                       .hostname = name,
                       .state = state::NodeState::kReady,
                       .capacity = {.memory_bytes = 1 << 30}});
    }
    std::string said;
    const auto plan = PlanFor(text).value();
    for (const auto& hang : FindHangs(RolloutsOf(plan, cluster), plan, cluster, nodes, {}))
      said += Describe(hang);
    return said;
  }
};

TEST_F(Fit, NamesEachObstacle) {
  for (const auto& [keys, verdict] : std::vector<std::array<std::string, 2>>{
           {"deploy: {placement: {constraints: [node.hostname==n3]}}",
            "1 task to go: no active node"},
           {"deploy: {mode: global, placement: {constraints: [node.hostname==n3]}}",
            "would run nowhere"},
           {"deploy: {replicas: 3, resources: {reservations: {memory: 600M}}}",
            "1 task to go: no node has room"},
           {"deploy: {mode: global-job, resources: {reservations: {memory: 2G}}}", "2 tasks to go"},
           {"deploy: {replicas: 3}, ports: [{target: 1, published: 1, mode: host}]",
            "its host port"},
           {"deploy: {replicas: 3, placement: {max_replicas_per_node: 1}}",
            "max_replicas_per_node"}}) {
    EXPECT_THAT(Verdicts(Web(keys)), AllOf(HasSubstr(verdict), Not(HasSubstr("stop-first"))))
        << keys;
  }
  EXPECT_EQ(Verdicts(Web("deploy: {mode: replicated-job, replicas: 9, resources: {reservations: "
                         "{memory: 600M}}}")),
            "");
  EXPECT_EQ(Verdicts(Web("deploy: {replicas: 999999999999}")), "");
}

TEST_F(Fit, StartFirstNeedsRoomBesideTheOldTask) {
  const auto file = [](const std::string& user, const std::string& order) {
    return Web("user: " + user + ", deploy: {replicas: 2, update_config: {order: " + order +
               "}, resources: {reservations: {memory: 600M}}}");
  };
  Store(file("a", "stop-first"));
  RunOn("n1");
  RunOn("n2");
  EXPECT_EQ(Verdicts(file("a", "start-first")), "");
  EXPECT_EQ(Verdicts(file("b", "stop-first")), "");
  EXPECT_THAT(Verdicts(file("b", "start-first")),
              AllOf(HasSubstr("would hang with 2"), HasSubstr("use stop-first")));
  // Once it hangs, going back has nothing to replace.
  Store(file("b", "start-first"));
  EXPECT_THAT(Verdicts(file("b", "start-first")), HasSubstr("would hang"));
  EXPECT_EQ(Verdicts(file("a", "start-first")), "");
}

TEST_F(Fit, TwoServicesThatWantTheSameRoomMayEachHang) {
  EXPECT_THAT(Verdicts("services: {a: &a {image: a, deploy: {replicas: 2, resources: "
                       "{reservations: {memory: 600M}}}}, b: *a}"),
              AllOf(HasSubstr("demo_a may hang"), HasSubstr("demo_b may hang")));
}

}  // namespace
}  // namespace swarmctl::stack
