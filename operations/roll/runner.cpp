#include "operations/roll/runner.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "clients/own_configs.hpp"
#include "operations/inspect/store.hpp"
#include "operations/leader/heartbeat.hpp"
#include "planning/round/round_steps.hpp"
#include "planning/round/runner_steps.hpp"
#include "state/labels.hpp"

namespace swarmctl::operations {
namespace {

using namespace std::chrono_literals;
using NodeStep = state::RoundNode::Step;

constexpr Duration kRunnerPoll = 300ms;
// In heartbeats with no echo.
constexpr int kSilenceAtStart = 10;
constexpr int kSilenceBeforeActivating = 8;
constexpr int kLongestSilence = 120;
constexpr Duration kTimeToPutBack = 10s;
constexpr Duration kTimeToTerminate = 10s;
// Ctrl-C also ends the ssh through which the Engine is reached, and the next call starts another.
constexpr Duration kTimeToReconnect = 5s;
// As timeout(1) and the shell give them.
constexpr int kExitTimedOut = 124;
constexpr int kExitNotStarted = 127;

Result<void> Activate(clients::BlockingEngine& engine, const state::NodeId& node) {
  return engine.UpdateSpec("/nodes/" + clients::PercentEncode(node.text), [](JsonView read) {
    auto spec = read["Spec"].Object();
    spec["Availability"] = Name(state::Availability::kActive);
    return std::optional(std::move(spec));
  });
}

class Runner {
 public:
  Runner(clients::BlockingEngine& engine, state::Round round, const RunnerOptions& options,
         Console& console)
      : engine_(engine),
        console_(console),
        options_(options),
        round_(std::move(round)),
        name_(round_.runner) {}

  state::Round Run() {
    for (auto working_at = Now();; engine_.Pause(kRunnerPoll)) {
      WatchCommands();
      if (console_.Interrupted() && trouble_.empty()) {
        trouble_ = "swarmctl roll was interrupted";
        if (!running_.empty())
          console_.Complain("waiting for the command to end; interrupt again to leave it running");
      }
      const auto going = lost_ ? Result<bool>(false) : Step();
      if (going && !*going && running_.empty()) break;
      if (going || going.error().kind == ErrorKind::kConflict) {
        working_at = Now();
      } else if (Now() >= working_at + (console_.Interrupted() && running_.empty()
                                            ? kTimeToReconnect
                                            : round_.timeout)) {
        Lose("lost the Swarm: " + going.error().message);
      }
    }
    return round_;
  }

 private:
  struct Running {
    std::unique_ptr<NodeCommand> command;
    Time deadline;
    bool overdue = false;
    int signals = 0;  // How many it has been sent.
  };

  Time Now() { return engine_.Now(); }

  // This process writes nothing more.
  bool Lose(std::string why) {
    lost_ = true;
    round_.stopped = std::move(why);
    return false;
  }

  bool LoseRecord() {
    round_.rebuilt = true;
    return Lose("the round's record was removed or replaced");
  }

  // Says whether there is more to do.
  Result<bool> Step() {
    const auto config = engine_.ReadConfig(state::kRoundConfig, state::kRoundLabel);
    const auto read = config ? DecodeRound(*config) : config.error();
    if (!read && read.error().kind == ErrorKind::kInvalid) return Lose(read.error().message);
    if (!read) return read.error();
    if (!*read || (*read)->began != round_.began) return LoseRecord();
    round_ = **read;
    if (round_.runner.empty()) return false;
    if (round_.runner != name_) return Lose("another swarmctl roll has taken the round over");
    options_.show(round_);
    heartbeat_.Read(round_);
    const int unheard = heartbeat_.Unheard();
    if (unheard >= (round_.heard == 0 ? kSilenceAtStart : kLongestSilence) && trouble_.empty())
      trouble_ =
          "no controller that can run a round answers on the leading manager (see swarmctl doctor)";

    auto next = round_;
    if (next.Open() && next.stopped.empty()) next.stopped = trouble_;
    NoteExits(next);
    const bool halted = next.cancelled || !next.stopped.empty();
    const bool wants_nodes =
        halted || unheard >= kSilenceBeforeActivating ||
        std::ranges::any_of(next.nodes, [](auto& entry) { return entry.step == NodeStep::kEmpty; });
    const auto nodes = wants_nodes ? ReadNodesOnly(engine_) : state::Store();
    if (!nodes) return nodes.error();
    const auto* paused_leader =
        unheard >= kSilenceBeforeActivating ? planning::GiveUpPausedLeader(next, *nodes) : nullptr;
    const auto claimed = planning::ClaimNodes(next, *nodes);
    if (running_.empty() && (!next.Open() || (halted && AtRest(next, *nodes)))) Leave(next);
    const bool ask = heartbeat_.Due(Now());
    if (ask) ++next.asked;
    if (next == round_) return true;

    const auto written =
        engine_.Call(clients::WriteConfigCall(*config, state::kRoundLabel, EncodeRound(next)));
    if (!written) return written.error();
    round_ = std::move(next);
    if (ask) heartbeat_.Sent(Now());
    options_.show(round_);
    for (const auto& id : claimed) Start(*nodes->Find(id));
    if (paused_leader != nullptr && Activate(engine_, paused_leader->id))
      console_.Complain(fmt::format("made {} active, since it leads and needs a controller",
                                    paused_leader->hostname));
    return !round_.runner.empty();
  }

  void NoteExits(state::Round& round) {
    std::erase_if(exits_, [&](const auto& exit) {
      const auto& entry = *round.Find(exit.first);
      return entry.exit_code ||
             (entry.step != NodeStep::kRunning && entry.step != NodeStep::kReturning);
    });
    for (const auto& [node, code] : exits_) planning::NoteExit(round, node, code);
    for (auto& entry : round.nodes) {
      // The write that claimed it landed, but its reply did not come, so the command never began.
      if (entry.step == NodeStep::kRunning && !running_.contains(entry.id))
        entry.step = NodeStep::kEmpty;
    }
  }

  // The leader has put back what it will, so the nodes' states can be reported.
  bool AtRest(const state::Round& round, const state::Store& nodes) {
    halted_at_ = halted_at_.value_or(Now());
    const auto settled = [&](const state::RoundNode& entry) {
      const auto* node = nodes.Find(entry.id);
      return entry.Out() ? entry.step > NodeStep::kEmpty : node == nullptr || !node->records.round;
    };
    return (!round.cancelled && std::ranges::all_of(round.nodes, settled)) ||
           Now() >= *halted_at_ + kTimeToPutBack;
  }

  static void Leave(state::Round& round) {
    round.runner.clear();
    // No leader has seen it, so nothing was done, and it must not hold a later controller back.
    if (round.heard == 0) round.phase = state::Round::Phase::kEnded;
    round.reported = !round.Open();
  }

  void Start(const state::Node& node) {
    auto command = options_.start(node);
    if (command) {
      running_.emplace(node.id, Running{std::move(*command), Now() + options_.command_timeout});
    } else {
      console_.Complain(command.error().message);
      exits_[node.id] = kExitNotStarted;
    }
  }

  void WatchCommands() {
    for (auto entry = running_.begin(); entry != running_.end();) {
      const auto code = ExitCodeOf(entry->second, round_.Find(entry->first)->hostname);
      if (code) exits_[entry->first] = *code;
      entry = code ? running_.erase(entry) : std::next(entry);
    }
  }

  // A node whose command has failed may be put back at once, so nothing that the command started
  // may be left to act on it. One that succeeded may have left its reboot in the background.
  std::optional<int> ExitCodeOf(Running& running, std::string_view hostname) {
    auto& [command, deadline, overdue, signals] = running;
    const auto code = command->ExitCode();
    overdue = overdue || (!code && Now() >= deadline);
    if (!overdue && !(code && planning::MeansFailure(*code))) return code;
    if (code && !command->AnyProcessLeft()) return overdue ? kExitTimedOut : *code;
    if (signals > 0 && Now() < deadline) return std::nullopt;
    const auto* why = signals > 0 ? "has not ended yet"
                      : overdue   ? "has outlasted --exec-timeout"
                                  : "has failed, and left processes running";
    console_.Complain(fmt::format("ending the command for {}, which {}", hostname, why));
    command->Signal(signals++ == 0 ? SIGTERM : SIGKILL);
    deadline = Now() + kTimeToTerminate;
    return std::nullopt;
  }

  clients::BlockingEngine& engine_;
  Console& console_;
  const RunnerOptions& options_;
  state::Round round_;
  std::string name_;

  std::map<state::NodeId, Running> running_;
  std::map<state::NodeId, int> exits_;  // Until the record has them.
  std::string trouble_;                 // Why this process wants the round stopped.
  bool lost_ = false;
  Heartbeat heartbeat_{Now(), planning::kRunnerPresence};
  std::optional<Time> halted_at_;
};

}  // namespace

Result<std::optional<state::Round>> ReadRound(clients::BlockingEngine& engine) {
  const auto config = engine.ReadConfig(state::kRoundConfig, state::kRoundLabel);
  return config ? DecodeRound(*config) : config.error();
}

state::Round RunRound(clients::BlockingEngine& engine, state::Round round,
                      const RunnerOptions& options, Console& console) {
  return Runner(engine, std::move(round), options, console).Run();
}

Result<state::Round> AwaitCancellation(clients::BlockingEngine& engine, state::Round round) {
  const auto began = engine.Now();
  // A node whose command has run may be about to go down, so the leader waits that out first.
  const auto deadline = began + round.settle + 2 * planning::kSteadyAfter;
  for (; round.Open(); engine.Pause(kRunnerPoll)) {
    if (engine.Now() >= deadline) {
      return Error{
          "the round is cancelled, but has not ended: a command still runs, or no controller "
          "answers; see swarmctl status"};
    }
    const auto read = ReadRound(engine);
    if (!read) continue;
    if (!*read || (*read)->began != round.began) break;
    round = **read;
    if (engine.Now() < began + kTimeToPutBack) continue;
    const auto nodes = ReadNodesOnly(engine);
    auto unwritten = round;
    if (const auto* leader = nodes ? planning::GiveUpPausedLeader(unwritten, *nodes) : nullptr)
      (void)Activate(engine, leader->id);
  }
  return round;
}

}  // namespace swarmctl::operations
