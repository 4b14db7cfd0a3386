#include "operations/roll/roll.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "cmd/roll/round_text.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/roll/round_report.hpp"
#include "operations/roll/runner.hpp"
#include "planning/round/round_steps.hpp"
#include "planning/round/runner_steps.hpp"

namespace swarmctl::cmd {
namespace {

// The leader writes the record too.
constexpr int kMostConflicts = 20;

// One `swarmctl roll`, and its output.
class Roll {
 public:
  Roll(const Invocation& call, clients::DockerHost host)
      : host_(std::move(host)),
        link_(host_),
        style_(ChooseStyle(call.environment)),
        as_json_(call.as_json) {}

  int Run(const RollRequest& request) {
    const auto found = link_.Read();
    if (!found)
      return Refuse(fmt::format("cannot read from {}: {}", host_.name, found.error().message));
    const auto& latest = *found;
    const bool same = latest && latest->selection == request.selection.Flags();
    if (same && planning::AwaitsReport(*latest, link_.Engine().WallNow()) && !request.dry_run)
      return ReportLate(*latest);
    const bool resuming = latest && latest->Open();
    if (const auto why = resuming ? WhyNotResume(*latest, same, request.dry_run) : ""; !why.empty())
      return Refuse(why);

    auto round = request.settings;
    round.runner = fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()());
    const auto store = ReadCluster(host_);
    if (!store) return Refuse("cannot list the cluster: " + store.error().message);
    if (const auto lost = latest ? std::nullopt : planning::RebuildRound(**store, {}))
      return Refuse(WhyNotResume(*lost, same, request.dry_run));
    if (resuming) {
      Say(fmt::format("Resuming the round that began at {}.\n\n", FormatTimestamp(latest->began)));
      round = planning::Resumed(*latest, round, **store);
    } else {
      auto nodes = OrderNodes(**store, request.selection);
      if (!nodes) return Refuse(nodes.error().message);
      round.nodes = std::move(*nodes);
      round.selection = request.selection.Flags();
      round.began = std::chrono::floor<std::chrono::milliseconds>(link_.Engine().WallNow());
      round.asked = 1;
    }
    output_["plan"] = RoundPlanJson(**store, round, planning::PlanRound(**store, round));
    const auto plan = JsonView(output_)["plan"];
    Say(RoundPlanText(style_, plan));
    if (!plan["refusals"].Array().empty()) {
      return Refuse(
          "the round is refused; cure that, or leave nodes out with --role or --node. --force "
          "accepts an interruption, or the loss of a volume that has no name");
    }
    if (request.dry_run) return End({{"status", "planned"}}, kExitSuccess);
    if (!request.yes && !Confirm("", "Go on?")) return Refuse("cancelled; nothing was done");

    const auto begun = Begin(round, resuming ? latest : std::nullopt, **store);
    if (!begun) return Refuse(begun.error().message);
    Say("\n");
    return Report(
        RunRound(link_, *begun,
                 {request.command, request.command_timeout, std::bind_front(&Roll::Show, this)}));
  }

  int Cancel(bool yes) {
    const auto found = ReadOrRebuild();
    if (!found) return Refuse(found.error().message);
    if (!*found || !(*found)->Open()) return Refuse("no round or turn is open");
    if (!yes && !Confirm("Every node that is out gets its availability back, patched or not.\n",
                         "Cancel it?"))
      return Refuse("nothing was done");
    const auto cancelled = Edit([&](std::optional<state::Round> round) -> Result<state::Round> {
      if (!round || round->began != (*found)->began || !round->Open())
        return Error{"it has ended meanwhile"};
      round->cancelled = true;
      return *round;
    });
    const auto ended = cancelled ? AwaitCancellation(link_, *cancelled) : cancelled;
    if (!ended) return Refuse(ended.error().message);
    return End(ResultOf(*ended), kExitSuccess);
  }

 private:
  // The leader rebuilds a record that was removed, but may not have got to it yet.
  Result<std::optional<state::Round>> ReadOrRebuild() {
    auto found = link_.Read();
    if (!found || *found) return found;
    const auto nodes = link_.ListNodes();
    if (!nodes) return nodes.error();
    const auto rebuilt = planning::RebuildRound(*nodes, link_.Engine().WallNow());
    if (!rebuilt) return found;
    const auto written = link_.Write(*rebuilt);
    found = link_.Read();
    if (!written && found && !*found) return written.error();
    return found;
  }

  std::string WhyNotResume(const state::Round& open, bool same_nodes, bool dry_run) {
    if (open.turn)
      return fmt::format("{} is taking its turn to reboot; wait, or end that with --cancel",
                         open.nodes.front().hostname);
    if (open.cancelled) return "the last round is being cancelled; see swarmctl status";
    if (open.rebuilt) return open.stopped + ", and then run swarmctl roll --cancel";
    if (!same_nodes) {
      return fmt::format(
          "a round of other nodes ({}) is open; resume it with that choice, or end it with "
          "--cancel",
          open.selection.empty() ? "all" : open.selection);
    }
    if (open.runner.empty() || dry_run) return "";
    // Clocks differ between machines, so the only proof that a runner is gone is to watch for it.
    auto& engine = link_.Engine();
    for (const auto until = engine.Now() + planning::kRunnerPresence; engine.Now() < until;
         engine.Pause()) {
      const auto read = link_.Read();
      if (!read) return read.error().message;
      if (!*read || (*read)->asked != open.asked)
        return "another swarmctl roll is running this round";
    }
    return "";
  }

  Result<state::Round> Edit(
      const std::function<Result<state::Round>(std::optional<state::Round>)>& edit) {
    for (int tries = 1;; ++tries) {
      const auto read = link_.Read();
      auto next = read ? edit(*read) : read.error();
      if (!next) return next;
      const auto written = link_.Write(*next);
      if (written) return next;
      const auto kind = written.error().kind;
      if ((kind != ErrorKind::kConflict && kind != ErrorKind::kExists) || tries == kMostConflicts)
        return Error{"cannot write the round's record: " + written.error().message};
    }
  }

  Result<state::Round> Begin(state::Round round, const std::optional<state::Round>& resumed,
                             const state::Store& store) {
    return Edit([&](const std::optional<state::Round>& latest) -> Result<state::Round> {
      if (resumed) {
        if (latest && latest->began == resumed->began && latest->asked == resumed->asked &&
            !latest->cancelled)
          return planning::Resumed(*latest, round, store);
        return Error{"someone else has changed the round meanwhile"};
      }
      if (latest && latest->Open()) return Error{"another round or turn has begun meanwhile"};
      if (latest) round.turns = latest->turns;
      return round;
    });
  }

  int ReportLate(const state::Round& round) {
    Say(
        fmt::format("The round that began at {} ended while no command watched it. Run this again "
                    "to begin another.\n",
                    FormatTimestamp(round.began)));
    Show(round);
    auto reported = round;
    reported.reported = true;
    if (const auto written = link_.Write(reported); !written) Complain(written.error().message);
    return Report(round);
  }

  json::object ResultOf(const state::Round& round) {
    const auto nodes = link_.ListNodes();
    auto result = RoundResultJson(round, nodes ? &*nodes : nullptr);
    Say("\n" + RoundResultText(style_, JsonView(result)));
    return result;
  }

  int Report(const state::Round& round) {
    const auto result = ResultOf(round);
    const auto status = JsonView(result)["status"].Text();
    if (const auto error = JsonView(result)["error"].Text(); !error.empty()) Complain(error);
    if (status == "stopped") {
      Complain(
          round.rebuilt
              ? "a node that had been emptied stays out until swarmctl roll --cancel"
              : "run the same command to go on, or swarmctl roll --cancel to put every node back");
    }
    return End(result, status == "completed" ? kExitSuccess : kExitFailure);
  }

  void Show(const state::Round& round) {
    auto lines = RoundProgress(round);
    for (const auto& line : lines) {
      if (!shown_.contains(line)) Say("  " + line + "\n");
    }
    shown_ = {lines.begin(), lines.end()};
  }

  void Say(std::string_view text) const {
    if (!as_json_) Print(text);
  }

  int Refuse(const std::string& why) {
    Complain(why);
    return End({{"status", "refused"}, {"error", why}}, kExitFailure);
  }

  int End(json::object result, int exit_code) const {
    result.insert(output_.begin(), output_.end());
    if (as_json_) PrintJson(result);
    return exit_code;
  }

  clients::DockerHost host_;
  RoundLink link_;
  Style style_;
  bool as_json_;
  json::object output_;
  std::set<std::string> shown_;  // The progress lines of the last reading.
};

}  // namespace

int RunRoll(const Invocation& call, const RollRequest& request) {
  auto host = clients::FindDockerHost(call.environment);
  return host ? Roll(call, std::move(*host)).Run(request) : Fail(host.error(), kExitUsage);
}

int RunCancelRoll(const Invocation& call, bool yes) {
  auto host = clients::FindDockerHost(call.environment);
  return host ? Roll(call, std::move(*host)).Cancel(yes) : Fail(host.error(), kExitUsage);
}

}  // namespace swarmctl::cmd
