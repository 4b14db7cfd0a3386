#include <gmock/gmock.h>

#include "operations/drain.hpp"
#include "state/labels.hpp"
#include "state/pacing.hpp"
#include "test/simulation/seeds.hpp"
#include "test/support/rig.hpp"
#include "test/support/sim_command.hpp"
#include "test/support/sim_console.hpp"
#include "test/support/specs.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;
using operations::AnswerOf;

// The real code of the commands that ask the leader. They run one at a time, so that all that
// happens in the Swarm is the doing of one. What each says must be true of the Swarm.
class RequestStorm {
 public:
  RequestStorm(std::uint64_t seed, std::map<std::string, int>& counts)
      : random_(seed), rig_({.managers = 3, .workers = 4, .seed = seed}), counts_(counts) {}

  void Run() {
    rig_.settings.trigger_on_join = false;
    rig_.Deploy({Spec("web", 4), Spec("single", 1)});
    rig_.Start();
    rig_.swarm.OnChange(scope_.Token(), [this](const Change& change) {
      if (change.kind == Change::Kind::kNode &&
          rig_.swarm.Node(change.id).Availability() != "active")
        closed_.insert(rig_.swarm.Node(change.id).machine.hostname);
    });
    for (int n = 0; n < 4 && !testing::Test::HasFailure(); ++n) {
      const std::array commands{&RequestStorm::DrainAndUndrain, &RequestStorm::Move,
                                &RequestStorm::PauseOrResume};
      (this->*random_.Pick(commands))();
    }
    // An answer waits ten minutes for its command.
    EXPECT_TRUE(rig_.loop.RunUntil([&] { return !AnyRequest(); }, 11min));
    EXPECT_THAT(rig_.Leftovers(), testing::IsEmpty());
  }

 private:
  using Body = std::function<Result<void>(operations::Leader&, SimConsole&)>;
  enum class Said { kSuccess, kNothingDone, kUnknown };

  bool AnyRequest() const {
    const auto& configs = rig_.swarm.State().configs;
    const auto first = configs.lower_bound(state::kRequestConfigPrefix);
    return first != configs.end() && first->first.starts_with(state::kRequestConfigPrefix);
  }

  bool Fires(const char* fault, int percent) {
    const bool fires = random_.Percent(percent);
    if (fires) rig_.Trace(std::string("FAULT: ") + fault);
    counts_[fault] += fires ? 1 : 0;
    return fires;
  }

  void Soon(std::function<void()> then) {
    rig_.loop.After(random_.Span(0ms, 60ms), scope_.Token(), std::move(then));
  }

  void LoseController(Duration away) {
    if (rig_.swarm.State().leader.empty() || !rig_.Leader().Running()) return;
    auto& instance = rig_.Leader();
    instance.Crash();
    rig_.loop.After(away, scope_.Token(), [&instance] { instance.Start(); });
  }

  void FailOver() {
    if (rig_.swarm.State().leader.empty()) return;
    rig_.swarm.LoseLeader();
    rig_.loop.After(random_.Span(100ms, 7s), scope_.Token(),
                    [this] { rig_.swarm.Elect(random_.Pick(rig_.instances).name, 2s); });
  }

  Mishap Trouble(const ApiRequest& request, SimConsole& console) {
    if (!request.IsWrite()) return Fires("errors", 2) ? Mishap::kError : Mishap::kNone;
    if (Fires("kills", 6)) Soon([this] { command_->Kill(); });
    if (Fires("interrupts", 6)) console.interrupted = true;
    if (Fires("failovers", 6)) Soon([this] { FailOver(); });
    if (Fires("crashes", 6)) LoseController(random_.Span(1s, 12s));
    if (Fires("lost replies", 15)) return Mishap::kLoseReply;
    if (Fires("late writes", 8)) return Mishap::kSlowSend;
    return Fires("errors", 8) ? Mishap::kError : Mishap::kNone;
  }

  // `on_success` is called at the moment that the command reports one. Returns once all is calm.
  Said Ask(const Body& body, const std::function<void()>& on_success) {
    SimConsole console(rig_);
    auto said = Said::kUnknown;
    closed_.clear();
    command_.emplace(rig_.loop, rig_.swarm, random_.Pick(rig_.instances).name,
                     random_.Between(1, 1000), [&](clients::BlockingEngine& engine) {
                       const auto outcome =
                           body(*operations::ThroughSwarm(engine, console), console);
                       const auto error = outcome ? "" : outcome.error().message;
                       rig_.Trace("the command says: " + error);
                       if (outcome) said = Said::kSuccess;
                       if (error.find("nothing was d") != std::string::npos)
                         said = Said::kNothingDone;
                     });
    command_->transport.on_send = [&](const ApiRequest& request) {
      return Trouble(request, console);
    };
    EXPECT_TRUE(rig_.loop.RunUntil([&] { return command_->Ended(); }, 30min));
    if (said == Said::kSuccess) on_success();
    ++counts_[std::array{"successes", "refusals", "unknown outcomes"}.at(
        static_cast<std::size_t>(said))];
    rig_.loop.RunFor(70s);
    command_.reset();
    return said;
  }

  std::string AnyWorker() { return fmt::format("w{}", random_.Between(1, 4)); }

  void DrainAndUndrain() {
    const auto node = AnyWorker();
    const auto drained = Ask(
        [&](auto& leader, auto& console) -> Result<void> {
          const auto answers = operations::Drain(leader, {{node}}, console, {});
          const auto report = answers ? answers->front() : answers.error();
          if (report && report->status != reconcilers::DrainStatus::kDrained)
            return Error{"not drained"};
          return WithoutValue(report);
        },
        [&] {
          EXPECT_EQ(rig_.swarm.Node(node).Availability(), "drain");
          EXPECT_FALSE(rig_.swarm.Placement().contains(node));
        });
    if (drained == Said::kNothingDone) EXPECT_FALSE(closed_.contains(node));

    const std::string before(rig_.swarm.Node(node).Availability());
    const auto undrained = Ask(
        [&](auto& leader, auto& /*console*/) {
          return WithoutValue(AnswerOf<reconcilers::UndrainReport>(
              leader.Ask({state::Request::Command::kUndrain, {node}}, {})));
        },
        [&] { EXPECT_EQ(rig_.swarm.Node(node).Availability(), "active"); });
    if (undrained == Said::kNothingDone) EXPECT_EQ(rig_.swarm.Node(node).Availability(), before);
    rig_.swarm.SetAvailability(node, "active");
  }

  void Move() {
    const auto before = rig_.swarm.Placement("web");
    const auto [node, tasks] = random_.Pick(before);
    const auto moved = [&] { return tasks - rig_.swarm.Placement("web")[node]; };
    const auto said = Ask(
        [&](auto& leader, auto& /*console*/) -> Result<void> {
          const auto pass = AnswerOf<reconcilers::Status::Pass>(leader.Ask(
              {.command = state::Request::Command::kMove, .nodes = {node}, .service = "web"}, {}));
          return pass && pass->moved == 0 ? Error{pass->error} : WithoutValue(pass);
        },
        [&] { EXPECT_EQ(moved(), 1); });
    if (said == Said::kNothingDone) EXPECT_EQ(rig_.swarm.Placement("web"), before);
    EXPECT_LE(moved(), 1);
  }

  bool Paused() const {
    const auto configs = rig_.Configs(state::kPacingLabel);
    return !configs.empty() && DecodePacing(configs.front()).value().paused;
  }

  void PauseOrResume() {
    using enum state::Request::Command;
    const bool was = Paused();
    const auto said = Ask(
        [&](auto& leader, auto& /*console*/) {
          return WithoutValue(
              AnswerOf<reconcilers::PauseReport>(leader.Ask({was ? kResume : kPause}, {})));
        },
        [&] { EXPECT_NE(Paused(), was); });
    if (said == Said::kNothingDone) EXPECT_EQ(Paused(), was);
  }

  Random random_;
  Rig rig_;
  std::map<std::string, int>& counts_;
  std::set<std::string> closed_;  // The nodes that have not been active since the command began.
  std::optional<SimCommand> command_;
  Scope scope_;
};

TEST(CommandStorm, WhatARequestReportsIsTrue) {
  const auto [first, last] = ChosenSeeds(6, 600);
  std::map<std::string, int> counts;
  for (auto seed = first; seed <= last && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("replay it with SWARMCTL_TRACE=1 SWARMCTL_SEEDS={}", seed));
    RequestStorm(seed, counts).Run();
  }
  for (const auto& [name, count] : counts) fmt::print("{:8} {}\n", count, name);
  if (last - first < 50) return;
  for (const auto* name : {"kills", "interrupts", "failovers", "crashes", "lost replies",
                           "late writes", "errors", "successes", "refusals"})
    EXPECT_GT(counts[name], 0) << name;
}

}  // namespace

}  // namespace swarmctl::test
