#include "state/request.hpp"
#include "clients/own_configs.hpp"
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using Command = state::Request::Command;
using testing::HasSubstr, testing::IsEmpty, testing::SizeIs;

constexpr auto kRequestName = "swarmctl-request-1";

// Plays the part of an operator's command.
class Requests : public Scenario {
 protected:
  static json::object SpecOf(const state::Request& request) {
    const auto call =
        clients::WriteConfigCall({kRequestName}, state::kRequestLabel, EncodeRequest(request));
    return call.body.value_or(json::object()).as_object();
  }
  void Put(const state::Request& request) { swarm.PutConfig(SpecOf(request)); }
  state::Request Read() {
    return state::DecodeRequest(Configs(state::kRequestLabel).at(0).record).value();
  }
  json::object AwaitAnswer() {
    for (int n = 0; n < 200 && !Read().answers; ++n) {
      auto again = Read();
      ++again.asked;
      if (!swarm.State().leader.empty()) Put(again);
      loop.RunFor(2s);
    }
    return Read().answers.value_or(json::array()).at(0).as_object();
  }
  std::string AvailabilityOf(std::string_view node) {
    return std::string(swarm.Node(node).Availability());
  }
};

TEST_F(Requests, ADrainIsAnsweredAfterTheStatusAndTheHistoryShowIt) {
  DeployNine();
  Begin();
  Put({Command::kDrain, {"w1", "m2"}});
  ASSERT_TRUE(loop.RunUntil([&] { return Read().answers.has_value(); }, 10s));
  const auto answers = Read().answers.value_or(json::array());
  EXPECT_EQ(JsonView(answers.at(0))["moved"].Integer(), 8);
  EXPECT_EQ(JsonView(answers.at(1))["status"].Text(), "drained");
  EXPECT_EQ(StoredHistory().back().message, "drained w1: 8 tasks moved");
  EXPECT_EQ(JsonView(Configs(state::kStatusLabel).at(0).record)["status"]["state"].Text(), "idle");
}

TEST_F(Requests, ADrainOutlivesItsLeader) {
  DeployNine();
  Begin();
  Put({Command::kDrain, {"w1"}, 5min});
  ASSERT_TRUE(AwaitLog("moving"));
  Leader().Crash();
  Failover("m2");
  const auto answer = AwaitAnswer();
  EXPECT_EQ(JsonView(answer)["status"].Text(), "drained");
  EXPECT_EQ(JsonView(answer)["moved"].Integer(), 8);
}

TEST_F(Requests, ANameThatNoNodeHasRefusesTheDrainOfTheOthers) {
  Begin();
  Put({Command::kDrain, {"w1", "nobody"}});
  EXPECT_THAT(JsonView(AwaitAnswer())["error"].String(), HasSubstr("nobody"));
  EXPECT_EQ(AvailabilityOf("w1"), "active");
}

TEST_F(Requests, ACommandThatComesBackLateIsToldWhatItsDrainCameTo) {
  DeployOn("w1", {Spec("pinned", 1).Constraint("node.hostname==w1")});
  Begin();
  Put({.command = Command::kDrain, .nodes = {"w1"}, .force = true});
  ASSERT_TRUE(AwaitLog("draining"));
  loop.RunFor(500ms);
  Leader().Crash();
  Failover("m2", 15s);
  loop.RunFor(2min);
  ASSERT_FALSE(Read().answers);
  const auto answer = AwaitAnswer();
  EXPECT_EQ(JsonView(answer)["status"].Text(), "degraded");
  EXPECT_THAT(Logs("draining"), SizeIs(1));
}

TEST_F(Requests, OneWhoseCommandHasGoneNeverFiresAndIsRemoved) {
  for (const auto command : {Command::kDrain, Command::kRebalance}) {
    for (auto& instance : instances) instance.Crash();
    Put({command, {"w1"}});
    loop.RunFor(11s);
    Start();
    loop.RunFor(12min);
    EXPECT_EQ(AvailabilityOf("w1"), "active");
    EXPECT_EQ(PassCount(), 0);
    EXPECT_THAT(Configs(state::kRequestLabel), IsEmpty());
  }
}

TEST_F(Requests, AWithdrawalBeatsAnAcknowledgementThatIsOnItsWay) {
  Begin();
  Leader().transport.on_send = [&](const ApiRequest& request) {
    if (request.verb == "update" && request.id == kRequestName)
      Put({.command = Command::kDrain, .nodes = {"w1"}, .withdrawn = true});
    return Mishap::kNone;
  };
  Put({Command::kDrain, {"w1"}});
  loop.RunFor(1min);
  EXPECT_THAT(Logs("draining"), IsEmpty());
  EXPECT_THAT(Configs(state::kRequestLabel), IsEmpty());
}

TEST_F(Requests, ACommandThatIsKilledDoesNotKeepTheNodeFromBeingAnswered) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  Behave("web", {.start = 30s});
  Put({Command::kDrain, {"w1"}, 5min});
  loop.RunFor(15s);
  EXPECT_EQ(DrainItself("w1", {.timeout = 5min}).status, reconcilers::DrainStatus::kDrained);
}

TEST_F(Requests, APassThatNobodyWaitsForOutlivesACrashAndAShutdown) {
  settings.trigger_on_join = false;
  DeployNine();
  swarm.Join({.hostname = "w4"});
  Begin();
  Put({.command = Command::kRebalance, .detached = true});
  ASSERT_TRUE(AwaitLog("moving"));
  Leader().Crash();
  Failover("m2", 20s);
  ASSERT_TRUE(AwaitLog("rebalance started", 2));
  bool stopped = false;
  Leader().Controller().Shutdown([&] { stopped = true; });
  ASSERT_TRUE(loop.RunUntil([&] { return stopped; }));
  Leader().Start();
  loop.RunFor(5min);
  EXPECT_EQ(swarm.Placement(), (Counts{{"w1", 6}, {"w2", 6}, {"w3", 6}, {"w4", 6}}));
  EXPECT_THAT(Configs(state::kRequestLabel), IsEmpty());
}

TEST_F(Requests, OneFromAStackOrOfANewerVersionIsIgnored) {
  Begin();
  const auto good = SpecOf({Command::kDrain, {"w1"}});
  for (const auto& [label, value] :
       {std::pair<std::string_view, std::string_view>{"com.docker.stack.namespace", "shop"},
        {state::kRequestLabel, R"({"v":2,"command":"drain","nodes":["w1"],"asked":1})"},
        {state::kRequestLabel, R"({"v":1,"command":"roll","nodes":["w1"],"asked":1})"},
        {state::kRequestLabel, R"({"v":1,"command":"drain","nodes":["w1"],"timeout":"-1s"})"}}) {
    auto spec = good;
    ObjectAt(spec, "Labels")[label] = value;
    swarm.PutConfig(spec);
    loop.RunFor(1min);
    swarm.RemoveConfig(kRequestName);
    loop.RunFor(1s);
  }
  EXPECT_THAT(Logs("ignoring a request"), SizeIs(4));
  EXPECT_THAT(writes, IsEmpty());
}

}  // namespace
}  // namespace swarmctl::test
