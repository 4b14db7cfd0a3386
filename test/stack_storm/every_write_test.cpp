// One command, disturbed at each of its writes in turn.

#include <gmock/gmock.h>

#include "test/stack_storm/stack_referee.hpp"

namespace swarmctl::test {
namespace {

enum class Blow { kKill, kLostReply };

const Release kFirstRelease{{"db", {"app:1"}}, {"web", {"app:1", 1, "page 1"}}};
const Release kSecondRelease{
    {"db", {"app:2"}}, {"extra", {"app:2"}}, {"web", {"app:2", 1, "page 2"}}};
const Release kBrokenRelease{
    {"db", {"app:2"}}, {"extra", {"app:2"}}, {"web", {"missing:2", 1, "page 2"}}};

struct Trial {
  std::vector<Release> earlier;
  Invocation command;
  Release aim;
  std::vector<std::string> history;  // In the end.
};

// Gives the number of writes that the disturbed run made.
std::size_t DisturbAt(std::size_t write, Blow blow, const Trial& trial) {
  SCOPED_TRACE(testing::Message() << "at write " << write);
  Rig rig({.workers = 2, .seed = write});
  rig.swarm.SetConduct(ConductOfImage);
  Findings findings;
  StackReferee referee(rig, findings);
  for (const auto& release : trial.earlier) {
    referee.Aim(release, true);
    referee.Judge(StackRun(rig, ApplyOf(release)).Wait(), true);
  }

  referee.Aim(trial.aim, true);
  StackRun run(rig, trial.command);
  run.on_send = [&](const ApiRequest& request) {
    if (!request.IsWrite() || run.writes.size() != write) return Mishap::kNone;
    if (blow == Blow::kKill) run.KillSoon();
    return Mishap::kLoseReply;
  };
  run.Wait();
  // One lost reply is no reason to fail, so such a run is held to the standard of an undisturbed
  // one.
  if (!referee.Judge(run, !run.Killed()) &&
      ListedRevisions(rig).back().revision.outcome != stack::Revision::kUndone) {
    referee.Judge(StackRun(rig, trial.command).Wait(), true);
  }
  referee.JudgeLeftovers();
  EXPECT_THAT(findings.violations, testing::IsEmpty());
  EXPECT_EQ(CausesAndOutcomes(rig), trial.history);
  return run.writes.size();
}

class AtEveryWrite : public testing::TestWithParam<Blow> {
 protected:
  static void Try(const Trial& trial) {
    std::size_t write = 1;
    while (DisturbAt(write, GetParam(), trial) >= write) ++write;
    EXPECT_GT(write, 8);
  }
};

TEST_P(AtEveryWrite, AnApplyIsFinished) {
  Try({{kFirstRelease},
       ApplyOf(kSecondRelease),
       kSecondRelease,
       {"apply succeeded", "apply succeeded"}});
}

TEST_P(AtEveryWrite, AnAtomicApplyOfABrokenReleaseIsUndone) {
  auto apply = ApplyOf(kBrokenRelease);
  apply.options.atomic = true;
  Try({{kFirstRelease}, apply, kBrokenRelease, {"apply succeeded", "apply undone"}});
}

TEST_P(AtEveryWrite, ARollbackIsFinished) {
  Try({{kFirstRelease, kSecondRelease},
       {.verb = Invocation::kRollback},
       kFirstRelease,
       {"apply succeeded", "apply succeeded", "rollback succeeded"}});
}

INSTANTIATE_TEST_SUITE_P(, AtEveryWrite, testing::Values(Blow::kKill, Blow::kLostReply),
                         [](const auto& blow) {
                           return blow.param == Blow::kKill ? "Killed" : "ReplyLost";
                         });

}  // namespace
}  // namespace swarmctl::test
