#include <gmock/gmock.h>

#include "operations/drain.hpp"
#include "test/simulation/maintenance.hpp"

namespace swarmctl::test {
namespace {

using testing::HasSubstr;

// What the commands themselves say and do. round_test.cpp has the leader's part in a round.
class RollCommand : public Maintenance {
 protected:
  // Runs the command to its end, and gives its error or else its status.
  std::string Outcome(const planning::NodeSelection& selection, const state::Round& of_round = {}) {
    StartRoll(selection, of_round);
    EXPECT_TRUE(loop.RunUntil([&] { return runner->Left(); }));
    const auto& result = runner->rolled.result;
    if (!result) return result.error().message;
    return (*result)->error.empty() ? (*result)->status : (*result)->error;
  }

  template <class Body>
  void RunCommand(Body body) {
    SimConsole console(*this);
    const SimCommand process(loop, swarm, "m2", 1, [&](auto& engine) { body(engine, console); });
    EXPECT_TRUE(loop.RunUntil([&] { return process.Ended(); }));
  }

  std::string Cancel() {
    std::string said;
    RunCommand([&](auto& engine, auto& console) {
      const auto result = operations::CancelRoll(engine, true, console);
      said = result ? result->status : result.error().message;
    });
    return said;
  }

  const planning::NodeSelection only_w1{.names = {"w1"}};
};

// The write is the last that the command makes, or else its reply is lost and the command goes on.
TEST_F(RollCommand, ANodeRestartsOnceWhicheverWriteIsKilledOrLosesItsReply) {
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  for (const bool kill : {true, false}) {
    for (int fatal = 1, made = 1; fatal <= made; fatal += fatal < 8 ? 1 : 4) {
      SCOPED_TRACE(fmt::format("write {}, kill {}", fatal, kill));
      commands.clear();
      made = 0;
      runner.emplace(*this, command, only_w1);
      runner->process.transport.on_send = [&](const ApiRequest& request) {
        if (!request.IsWrite() || ++made != fatal) return Mishap::kNone;
        if (kill) loop.After(20ms, {}, [&] { runner->process.Kill(); });
        return Mishap::kLoseReply;
      };
      ASSERT_TRUE(loop.RunUntil([&] { return runner->Left(); }));
      if (kill && made == fatal) ++made;
      loop.RunFor(1s);
      // A command whose end nobody saw stops the round once, for a person to look.
      for (int again = 0; kill && again < 2 && !ReadRound(*this)->reported; ++again)
        Outcome(only_w1);
      ASSERT_TRUE(runner->rolled.result) << runner->console.said;
      ASSERT_TRUE(ReadRound(*this)->reported) << runner->console.said;
      EXPECT_EQ(commands, std::vector<std::string>{"w1"});
      EXPECT_EQ(AvailabilityOf("w1"), "active");
    }
  }
  EXPECT_THAT(Interrupted(), testing::IsEmpty());
}

TEST_F(RollCommand, WithNoControllerNothingIsLeftToFireLater) {
  EXPECT_THAT(Outcome(only_w1), HasSubstr("no controller"));
  RunCommand([&](auto& engine, auto& console) {
    const auto answers =
        operations::Drain(*operations::ThroughSwarm(engine, console), {{"w2"}}, console, {});
    EXPECT_THAT(answers.error().message,
                testing::AllOf(HasSubstr("no controller answers"), HasSubstr("nothing was done")));
  });
  Begin();
  loop.RunFor(1min);
  EXPECT_THAT(writes, testing::IsEmpty());
  EXPECT_EQ(AvailabilityOf("w2"), "active");
}

TEST_F(RollCommand, ASecondOneIsRefusedWhileTheFirstRuns) {
  Begin();
  SimRunner first(*this, command, only_w1);
  loop.RunFor(5s);
  EXPECT_THAT(Outcome(only_w1), HasSubstr("another swarmctl roll"));
  EXPECT_THAT(Outcome({.names = {"w2"}}), HasSubstr("other nodes"));
  ASSERT_TRUE(loop.RunUntil([&] { return first.Left(); }));
  EXPECT_EQ(first.rolled.result.value()->status, "completed");
}

TEST_F(RollCommand, ANodeStaysOutIfTheRecordIsRemovedWhileTheCommandRuns) {
  Begin();
  command = [&](const std::string& /*node*/) {
    loop.After({}, {}, [&] { swarm.RemoveConfig(std::string(state::kRoundConfig)); });
    return SimRunner::Exit{3s};
  };
  EXPECT_THAT(Outcome(only_w1), HasSubstr("was removed"));
  EXPECT_THAT(Outcome(only_w1), HasSubstr("--cancel"));
  EXPECT_EQ(AvailabilityOf("w1"), "drain");
  EXPECT_EQ(Cancel(), "cancelled");
  EXPECT_EQ(AvailabilityOf("w1"), "active");
  EXPECT_THAT(Cancel(), HasSubstr("no round"));
}

TEST_F(RollCommand, AVolumeWithNoNameAndALongSoakAreRefused) {
  DeployOn("w1", {Spec("cache").Append("TaskTemplate/ContainerSpec/Mounts",
                                       json::object{{"Type", "volume"}, {"Target", "/data"}}),
                  Spec("web", 2).Label("swarmctl.soak", "20m")});
  Begin();
  EXPECT_THAT(Outcome(only_w1), HasSubstr("the round is refused"));
  EXPECT_THAT(
      runner->rolled.plan->refusals,
      testing::UnorderedElementsAre(testing::StartsWith("cache"), HasSubstr("--timeout 21m")));
  EXPECT_FALSE(ReadRound(*this));

  EXPECT_EQ(Outcome(only_w1, {.timeout = 21min, .force = true}), "completed");
  const auto& plan = runner->rolled.plan.value();
  EXPECT_THAT(plan.interruptions,
              testing::ElementsAre(testing::Field(&operations::RoundPreview::Interruption::reason,
                                                  "anonymous_volume")));
  EXPECT_THAT(plan.notes, testing::Contains(HasSubstr("web (20m)")));
}

}  // namespace

}  // namespace swarmctl::test
