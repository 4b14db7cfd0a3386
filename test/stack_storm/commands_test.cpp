// The stack commands in the simulation, one behaviour at a time.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <list>

#include "state/move_record.hpp"
#include "test/stack_storm/release.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A one-off task, as a migration is. Its image says whether it ends well.
std::string OneOff(std::string_view image) {
  return fmt::format("{{image: '{}', deploy: {{restart_policy: {{condition: none}}}}}}", image);
}

class StackCommands : public testing::Test, public Rig {
 protected:
  StackCommands() : Rig({.workers = 2}) { swarm.SetConduct(ConductOfImage); }

  StackRun& Begin(Invocation invocation) {
    return runs_.emplace_back(*this, std::move(invocation));
  }
  StackRun& BeginApply(const std::string& services) {
    return Begin(
        {.file = "{services: {" + services + "}, volumes: {data: {}}}", .options = options});
  }
  const StackRun& Apply(const std::string& services) { return BeginApply(services).Wait(); }
  const StackRun& Apply(const Release& release) {
    auto apply = ApplyOf(release);
    apply.options = options;
    return Begin(apply).Wait();
  }
  const StackRun& RollBack(std::optional<std::int64_t> to = {}) {
    return Begin({.verb = Invocation::kRollback, .to = to}).Wait();
  }

  // Does something once, just as the run sends its first write to a service.
  static void AtServiceWrite(StackRun& run, std::function<Mishap()> act) {
    run.on_send = [act = std::move(act)](const ApiRequest& request) mutable {
      const bool now = act && request.IsWrite() && request.kind == "services";
      return now ? std::exchange(act, nullptr)() : Mishap::kNone;
    };
  }
  void AwaitOutput(const StackRun& run, std::string_view text) {
    ASSERT_TRUE(loop.RunUntil([&] { return run.output.find(text) != std::string::npos; }))
        << run.output;
  }

  // Runs something that only reads.
  template <class Read>
  auto Ask(Read read) {
    std::optional<decltype(read(std::declval<clients::BlockingEngine&>()))> answer;
    const SimCommand command(loop, swarm, "m1", 1, [&](auto& engine) { answer = read(engine); });
    EXPECT_TRUE(loop.RunUntil([&] { return command.Ended(); }));
    return answer.value().value();
  }
  stack::StackStatus Status() {
    return Ask([](auto& engine) { return stack::ReadStatus(kStackName, false, engine); }).at(0);
  }

  Release Live() const { return ReleaseInSpecs(swarm.State()); }

  stack::ApplyOptions options;

 private:
  std::list<StackRun> runs_;
};

TEST_F(StackCommands, AServiceRemovedJustBeforeItsUpdateIsMadeAgain) {
  Apply("web: {image: 'app:1'}");
  auto& run = BeginApply("web: {image: 'app:2'}");
  AtServiceWrite(run, [&] {
    swarm.RemoveService("shop_web");
    return Mishap::kNone;
  });
  EXPECT_TRUE(run.Wait().Succeeded()) << run.Errors();
  EXPECT_EQ(Live(), (Release{{"web", {"app:2"}}}));
}

TEST_F(StackCommands, AServiceRemovedWhileApplyWaitsForAnotherFailsIt) {
  Apply("early: {image: app}, spare: {image: app}");
  options.prune = true;
  auto& run = BeginApply("early: {image: app}, late: {image: app}");
  AwaitOutput(run, "early: converged");
  swarm.RemoveService("shop_early");
  EXPECT_THAT(run.Wait().Errors(), HasSubstr("early: someone else has removed it"));
  EXPECT_TRUE(Live().contains("spare")) << "a failed apply prunes nothing";
}

TEST_F(StackCommands, AWriteBySomeoneElseIsNotOverwrittenBlindly) {
  Apply("web: {image: 'app:1'}");
  options.keep_replicas = true;
  auto& run = BeginApply("web: {image: 'app:2'}");
  AtServiceWrite(run, [&] {
    swarm.EditService("shop_web",
                      [](auto& spec) { FieldAt(spec, "Mode/Replicated/Replicas") = 2; });
    return Mishap::kNone;
  });
  EXPECT_TRUE(run.Wait().Succeeded()) << run.Errors();
  EXPECT_EQ(Live(), (Release{{"web", {"app:2", 2}}}));
}

TEST_F(StackCommands, AMoveInProgressIsNoDriftAndEndsBeforeAWrite) {
  Apply("web: {image: 'app:1'}");
  const auto owners = swarm.Service("shop_web").current->spec;
  swarm.EditService("shop_web", [&](json::object& spec) {
    spec = state::WithMove(spec, {.from = {{"node"}},
                                  .count = 1,
                                  .replicas = 1,
                                  .extra = 1,
                                  .deadline = loop.WallNow() + 1h});
  });
  const auto& same = Apply("web: {image: 'app:1'}");
  EXPECT_TRUE(same.Succeeded()) << same.Errors();
  EXPECT_THAT(same.writes, IsEmpty());

  auto& run = BeginApply("web: {image: 'app:2'}");
  AwaitOutput(run, "waiting for a move");
  loop.RunFor(10s);
  EXPECT_THAT(run.writes, IsEmpty());
  swarm.EditService("shop_web", [&](json::object& spec) { spec = owners; });
  EXPECT_TRUE(run.Wait().Succeeded()) << run.Errors();
  EXPECT_EQ(Live(), (Release{{"web", {"app:2"}}}));
}

TEST_F(StackCommands, AMigrationWhoseReplyWasLostIsNotRunAgainWhenItFails) {
  auto& run = BeginApply("migrate: " + OneOff("missing"));
  // The Engine is back only after the task has failed.
  run.on_send = [&, away_until = Time()](const ApiRequest& request) mutable {
    if (request.path != "/services/create")
      return loop.Now() < away_until ? Mishap::kError : Mishap::kNone;
    away_until = loop.Now() + 5s;
    return Mishap::kLoseReply;
  };
  EXPECT_THAT(run.Wait().Errors(), HasSubstr("will not be restarted"));
  EXPECT_THAT(run.output, HasSubstr("Created service shop_migrate"));
  EXPECT_EQ(swarm.Service("shop_migrate").tasks.size(), 1);
}

TEST_F(StackCommands, AWriteThatTheEngineKeepsFailingIsGivenUpSoon) {
  auto& run = BeginApply("web: {image: app}");
  run.on_send = [](const ApiRequest& request) {
    return request.path == "/services/create" ? Mishap::kError : Mishap::kNone;
  };
  const auto began = loop.Now();
  EXPECT_THAT(run.Wait().Errors(), HasSubstr("cannot create the service"));
  EXPECT_LT(loop.Now() - began, 10s);
}

TEST_F(StackCommands, ASecretThatTookTwoTriesIsStillTheOneInItsRevision) {
  auto& run = Begin(ApplyOf({{"web", {"app:1", 1, "", "password"}}}));
  run.on_send = [failed = false](const ApiRequest& request) mutable {
    const bool fails = request.path == "/secrets/create" && !std::exchange(failed, true);
    return fails ? Mishap::kError : Mishap::kNone;
  };
  EXPECT_TRUE(run.Wait().Succeeded()) << run.Errors();
  EXPECT_EQ(ListedRevisions(*this).at(0).why_not_restorable, "");
}

TEST_F(StackCommands, OneFailedQuestionAboutAnImageDoesNotCostItsAnonymousVolume) {
  Apply("db: {image: declares-volume}");
  auto& run = BeginApply("db: {image: declares-volume, user: other}");
  run.on_send = [failed = false](const ApiRequest& request) mutable {
    return request.kind == "images" && !std::exchange(failed, true) ? Mishap::kError
                                                                    : Mishap::kNone;
  };
  EXPECT_THAT(run.Wait().Errors(), HasSubstr("--discard-anonymous-volumes"));
}

TEST_F(StackCommands, AnAnonymousVolumeIsNotDiscardedUnasked) {
  Apply("db: {image: app, volumes: [/data]}");
  const auto* changed = "db: {image: app, volumes: [/data], user: other}";
  const auto& refused = Apply(changed);
  EXPECT_THAT(refused.Errors(), HasSubstr("--discard-anonymous-volumes"));
  EXPECT_THAT(refused.writes, IsEmpty());
  options.discard_anonymous_volumes = true;
  const auto& allowed = Apply(changed);
  EXPECT_TRUE(allowed.Succeeded());
  EXPECT_THAT(allowed.output, HasSubstr("empty anonymous"));
}

TEST_F(StackCommands, ATaskThatStartedInAFailoverAfterAKillIsReplacedByTheNextRun) {
  auto& killed = BeginApply("web: {image: app}");
  AwaitOutput(killed, "(starting)");
  killed.KillSoon();
  Failover("m1");
  loop.RunFor(1min);
  ASSERT_EQ(swarm.Serving("shop_web"), 0);
  EXPECT_FALSE(Status().Healthy());
  EXPECT_TRUE(Apply("web: {image: app}").Succeeded());
  EXPECT_EQ(swarm.Serving("shop_web"), 1);
}

TEST_F(StackCommands, SoIsOneOfADetachedRunEvenIfItMustBePinnedFirst) {
  options.detach = true;
  Apply(Release{{"db", {"app:1"}}});
  loop.RunFor(1s);
  Failover("m1");
  loop.RunFor(1min);
  ASSERT_EQ(swarm.Serving("shop_db"), 0);
  options.detach = false;
  EXPECT_TRUE(Apply(Release{{"db", {"app:1"}}}).Succeeded());
  EXPECT_EQ(swarm.Serving("shop_db"), 1);
}

TEST_F(StackCommands, AFailoverLongAfterAKillReplacesNothing) {
  auto& killed = BeginApply("web: {image: app}");
  AwaitOutput(killed, "(starting)");
  killed.KillSoon();
  loop.RunFor(1h);
  Failover("m1");
  loop.RunFor(1min);
  EXPECT_TRUE(Apply("web: {image: app}").Succeeded());
  EXPECT_EQ(swarm.Service("shop_web").tasks.size(), 1);
}

TEST_F(StackCommands, AControllerLeavesThePinOfAReleaseThatKeepsCrashing) {
  Start();
  Apply(Release{{"db", {"app:1"}}});
  EXPECT_FALSE(Apply(Release{{"db", {"crashes:2"}}}).Succeeded());
  loop.RunFor(10min);
  EXPECT_THAT(swarm.Service("shop_db").current->constraints, Contains(HasSubstr("node.id==")));
}

TEST_F(StackCommands, AControllerTakesThePinOffOnceATaskHasOutlastedTheOneThatFailed) {
  Start();
  Apply(Release{{"db", {"app:1"}}});
  options.detach = true;
  Apply(Release{{"db", {"app:2"}}});
  const auto rollout = [&] {
    return ReadStore(swarm).Find(state::ServiceId{swarm.Service("shop_db").id})->service.rollout;
  };
  loop.RunFor(1s);
  ASSERT_TRUE(loop.RunUntil([&] { return rollout() != state::Rollout::kRunning; }));
  ASSERT_THAT(Leftovers(), Not(IsEmpty()));
  swarm.CrashTask("shop_db", swarm.Service("shop_db").tasks.rbegin()->first);
  loop.RunFor(5min);
  EXPECT_THAT(Leftovers(), IsEmpty());
}

TEST_F(StackCommands, APlainListOrdersTheWritesAndWaitsForNothing) {
  options.detach = true;
  const auto& run = Apply(
      "a: {image: app, depends_on: [b]}, b: {image: app, depends_on: [c]},"
      "c: {image: app, depends_on: [a], deploy: {placement: {constraints: "
      "[node.labels.no==such]}}}");
  EXPECT_TRUE(run.Succeeded());
  EXPECT_THAT(
      run.output,
      AllOf(HasSubstr("closes the cycle"),
            HasSubstr("Created service shop_c\nCreated service shop_b\nCreated service shop_a")));
}

TEST_F(StackCommands, AServiceThatNeverGetsItsTurnIsNotRemovedToBeRecreated) {
  Apply("web: {image: app}");
  const auto before = swarm.Service("shop_web").current;
  const auto file = [](bool required) {
    return fmt::format(
        "check: {}, web: {{image: app, deploy: {{mode: global}}, depends_on: {{check: "
        "{{condition: service_completed_successfully, required: {}}}}}}}",
        OneOff("crashes"), required);
  };
  options.recreate = true;
  EXPECT_THAT(Apply(file(true)).Errors(),
              HasSubstr("web: not written, as it depends on shop_check"));
  EXPECT_EQ(swarm.Service("shop_web").current, before);

  const auto& optional = Apply(file(false));
  EXPECT_FALSE(optional.Succeeded());
  EXPECT_THAT(optional.output, HasSubstr("goes on although"));
  EXPECT_EQ(swarm.Service("shop_web").current->mode, Revision::Mode::kGlobal);
}

constexpr auto kAfterMigration =
    ", api: {image: app, depends_on: {migrate: {condition: service_completed_successfully}}}";

TEST_F(StackCommands, AtomicLetsARunningMigrationEndBeforeItGoesBack) {
  options.atomic = true;
  const auto& run =
      Apply("bad: " + OneOff("missing") + ", migrate: " + OneOff("exits") + kAfterMigration);
  EXPECT_TRUE(run.undone);
  ASSERT_THAT(run.output, HasSubstr("Going back"));
  EXPECT_LT(run.output.find("_migrate: converged"), run.output.find("Going back"));
  EXPECT_THAT(Live(), IsEmpty());
}

TEST_F(StackCommands, AtomicRemovesWhatItAddedEvenIfTheStackWasBrokenBefore) {
  Apply(Release{{"web", {"app:1"}}});
  const Release broken{{"web", {"missing:2"}}};
  Apply(broken);
  options.atomic = true;
  const auto& run = Apply(Release{{"extra", {"app:3"}}, {"web", {"missing:3"}}});
  EXPECT_TRUE(run.undone);
  EXPECT_THAT(run.Errors(), HasSubstr("every spec is back as it was, but not all of them run"));
  EXPECT_EQ(Live(), broken);
}

TEST_F(StackCommands, AnInterruptedAtomicApplyGoesBackToAStackThatDockerMade) {
  const Release first{{"web", {"app:1", 1, "page 1"}}};
  Apply(first);
  for (const auto& config : Configs(state::kRevisionLabel)) swarm.RemoveConfig(config.name);
  EXPECT_THAT(Status().note, HasSubstr("no revision yet"));

  auto apply = ApplyOf({{"web", {"crashes:2", 1, "page 2"}}});
  apply.options.atomic = true;
  auto& killed = Begin(apply);
  AtServiceWrite(killed, [&] {
    killed.KillSoon();
    return Mishap::kNone;
  });
  killed.Wait();
  EXPECT_THAT(CausesAndOutcomes(*this), ElementsAre("found succeeded", "apply unfinished"));
  EXPECT_TRUE(Begin(apply).Wait().undone);
  EXPECT_EQ(Live(), first);
  EXPECT_THAT(CausesAndOutcomes(*this), ElementsAre("found succeeded", "apply undone"));
}

TEST_F(StackCommands, StatusJudgesEachStackByItsOwnServicesAndRevisions) {
  Apply("web: {image: app}");
  swarm.Create(Spec("other_web")
                   .Label("com.docker.stack.namespace", "other")
                   .Constraint("node.labels.no==such"));
  swarm.Create(Spec("loose"));
  const auto all = Ask([](auto& engine) { return stack::ReadStatus("", false, engine); });
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0].name, "other");
  EXPECT_FALSE(all[0].Healthy() || all[0].revision);
  EXPECT_TRUE(all[1].Sound() && all[1].revision);
  EXPECT_EQ(all[1].services.size(), 1);
}

TEST_F(StackCommands, ARollbackThatIsNotConfirmedWritesNothing) {
  Apply("web: {image: 'app:1'}");
  Apply("web: {image: 'app:2'}");
  std::string question;
  const auto answer = Ask([&](auto& engine) -> Result<std::string> {
    stack::Run run{.engine = engine, .stack = kStackName, .deadline = engine.Now() + 1min};
    const auto refuse = [&](std::int64_t revision, const std::vector<stack::Step>& steps) {
      question = fmt::format("{}: {}", revision, StepsAsText(steps));
      return false;
    };
    return Rollback({}, {}, stack::AskThrough(engine, {}), refuse, run).error().message;
  });
  EXPECT_EQ(answer, "nothing was changed");
  EXPECT_THAT(question, HasSubstr("1: update service shop_web"));
  EXPECT_THAT(CausesAndOutcomes(*this), ElementsAre("apply succeeded", "apply succeeded"));
  EXPECT_EQ(RollBack().restores, 1);
}

TEST_F(StackCommands, WithNoControllerADetachedPinStaysUntilTheNextApply) {
  Apply(Release{{"db", {"app:1"}}});
  options.detach = true;
  EXPECT_THAT(Apply(Release{{"db", {"app:2"}}}).output, HasSubstr("stays pinned"));
  EXPECT_THAT(swarm.Service("shop_db").current->constraints, Not(IsEmpty()));
  options.detach = false;
  EXPECT_TRUE(Apply(Release{{"db", {"app:2"}}}).Succeeded());
  EXPECT_THAT(Leftovers(), IsEmpty());
  const auto tasks = swarm.Service("shop_db").tasks.size();
  swarm.Rollback("shop_db");
  loop.RunFor(1min);
  EXPECT_EQ(swarm.Service("shop_db").tasks.size(), tasks);
}

TEST_F(StackCommands, RmForgetsEveryRevisionAndTheNextApplyStillFindsTheData) {
  Apply(Release{{"db", {"app:1"}}, {"web", {"app:1", 1, "page"}}});
  const auto home = swarm.Placement("shop_db");
  EXPECT_TRUE(Begin({.verb = Invocation::kRemove}).Wait().Succeeded());
  EXPECT_THAT(ListedRevisions(*this), IsEmpty());
  EXPECT_THAT(swarm.State().networks, IsEmpty());
  // Swarm by itself would now choose another node.
  Spec ballast("ballast", 2);
  ballast.Set("TaskTemplate/Placement/Constraints",
              json::array{"node.hostname==" + home.begin()->first});
  Deploy({ballast});
  EXPECT_TRUE(Apply(Release{{"db", {"app:2"}}}).Succeeded());
  EXPECT_EQ(swarm.Placement("shop_db"), home);
}

}  // namespace
}  // namespace swarmctl::test
