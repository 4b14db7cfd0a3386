#include <fmt/core.h>
#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "base/text.hpp"
#include "clients/secret_file.hpp"
#include "cmd/commands.hpp"
#include "cmd/config.hpp"
#include "cmd/operator/drain_request.hpp"
#include "cmd/operator/local_api.hpp"
#include "cmd/operator/views.hpp"

namespace swarmctl::cmd {
namespace {

constexpr Duration kProgressInterval = std::chrono::milliseconds(250);
constexpr Duration kWatchInterval = std::chrono::seconds(1);
// The controller answers by its own DRAIN_TIMEOUT, which need not be in our environment, or by
// the request's, which is a day at most.
constexpr Duration kLongestDrain = std::chrono::hours(25);
// A plan waits for a list of the whole cluster.
constexpr Duration kLongestPlan = std::chrono::seconds(70);

// One operator command: its way to the controller, and its output.
class Operator {
 public:
  Operator(const api::ListenAddress& listen, std::string token, Style style, bool as_json)
      : api_(listen, std::move(token)), style_(style), as_json_(as_json) {}

  int Status() {
    const auto status = api_.Call("GET", "/status");
    if (!status) return Fail(status.error());
    Report(*status, StatusText(style_, JsonView(*status)));
    return kExitSuccess;
  }

  // Outlasts a restart of the controller, but does not start without one.
  int Watch() {
    constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";
    auto status = api_.Call("GET", "/status");
    if (!status) return Fail(status.error());
    while (true) {
      if (!status) {
        Complain(status.error().message);
      } else if (as_json_) {
        Print(ToJsonText(*status) + "\n");
      } else if (StdoutIsTerminal()) {
        Print(fmt::format("{}{}", kClearScreen, StatusText(style_, JsonView(*status))));
      } else {
        Print(StatusText(style_, JsonView(*status)) + "\n");
      }
      api_.Pause(kWatchInterval);
      status = api_.Call("GET", "/status");
    }
  }

  int Rebalance(bool wait) {
    const auto queued = api_.Call("POST", "/rebalance");
    if (!queued) return Fail(queued.error());
    const auto number = JsonView(*queued)["pass"].Integer();
    if (!wait || !as_json_) Report(*queued, fmt::format("Pass {} is queued\n", number));
    return wait ? AwaitPass(number) : kExitSuccess;
  }

  int CancelRebalance() {
    const auto answer = api_.Call("DELETE", "/rebalance");
    if (!answer) return Fail(answer.error());
    Report(*answer,
           fmt::format("Pass {} is being cancelled\n", JsonView(*answer)["pass"].Integer()));
    return kExitSuccess;
  }

  // The nodes are requested together, so that no task moves to one that is about to leave.
  int Drain(const std::vector<std::string>& nodes, planning::DrainOptions options, bool may_ask) {
    if (const auto settled = SettleLocalData(nodes, options, may_ask); !settled) {
      return Fail(settled.error());
    }
    const Scope scope;
    std::map<std::string, Result<json::value>> answers;
    const std::set distinct(nodes.begin(), nodes.end());
    for (const auto& node : distinct) {
      api_.Start(
          "POST", DrainPath(node) + DrainQuery(options), kLongestDrain, scope.Token(),
          [&answers, node](Result<json::value> one) { answers.emplace(node, std::move(one)); });
    }
    for (api_.Pause(kProgressInterval); answers.size() < distinct.size();
         api_.Pause(kProgressInterval)) {
      if (const auto status = api_.Call("GET", "/status")) ShowProgress(JsonView(*status));
    }
    return ReportDrains(nodes, answers);
  }

  int Undrain(const std::string& node) {
    const auto answer = api_.Call("DELETE", DrainPath(node), kLongestDrain);
    if (!answer) return Fail(answer.error());
    const JsonView report(*answer);
    Report(*answer, fmt::format("{}: {}\n", Printable(report["hostname"].Text()),
                                style_.Paint(report["availability"].Text(), Colour::kGreen)));
    return kExitSuccess;
  }

 private:
  static std::string DrainPath(const std::string& node) {
    return "/nodes/" + clients::PercentEncode(node) + "/drain";
  }

  // Names the services that would part with their data, and lets a person choose otherwise.
  Result<void> SettleLocalData(const std::vector<std::string>& nodes,
                               planning::DrainOptions& options, bool may_ask) {
    DataLeftBehind left;
    for (const auto& node : std::set(nodes.begin(), nodes.end())) {
      const auto path = "/nodes/" + clients::PercentEncode(node) + "/plan" + DrainQuery(options);
      const auto plan = api_.Call("GET", path, kLongestPlan);
      if (plan) {
        left.Add(node, JsonView(*plan));
      } else if (plan.error().kind == ErrorKind::kNotFound) {
        // The controller is older than the route, or the drain will say that the node is unknown.
        if (options == planning::DrainOptions()) continue;
        Complain(fmt::format(
            "no plan for {}: {}; an older controller ignores --timeout and --local-data", node,
            plan.error().message));
      } else if (plan.error().kind == ErrorKind::kUnreachable || (may_ask && !options.local_data)) {
        return plan.error();
      } else {
        Complain(fmt::format("cannot check {} for local data: {}", node, plan.error().message));
      }
    }
    std::ranges::for_each(left.lines, Complain);
    if (!left.undecided || !may_ask) return {};
    options.local_data = AskAboutLocalData(std::cin, std::cerr);
    if (!options.local_data) return Error{"cancelled; nothing was drained"};
    return {};
  }

  int ReportDrains(const std::vector<std::string>& nodes,
                   const std::map<std::string, Result<json::value>>& answers) const {
    const bool several = nodes.size() > 1;
    json::array reports;
    bool drained = true;
    for (const auto& node : nodes) {
      const auto& answer = answers.at(node);
      drained = drained && answer && JsonView(*answer)["status"].Text() == "drained";
      if (answer) {
        reports.push_back(*answer);
        if (!several || !as_json_) Report(*answer, DrainText(style_, JsonView(*answer)));
        continue;
      }
      Error error = answer.error();
      reports.push_back(json::object{{"node", node}, {"error", error.message}});
      if (several) error.message.insert(0, node + ": ");
      FailWaiting(error, "the drain; repeat this command there to wait");
    }
    if (several && as_json_) PrintJson(reports);
    return drained ? kExitSuccess : kExitFailure;
  }

  int AwaitPass(std::int64_t number) {
    while (true) {
      api_.Pause(kProgressInterval);
      const auto answer = api_.Call("GET", "/status");
      if (!answer) return FailWaiting(answer.error(), "the open moves; start another pass there");
      const JsonView status(*answer);
      for (const auto pass : status["passes"].Items()) {
        if (pass["number"].Integer() != number || pass["exit_reason"].Text().empty()) continue;
        Report(pass.Copy(), BlockedText(style_, pass, status) + PassText(style_, pass) +
                                OpenMovesText(style_, status));
        return pass["succeeded"].Flag() ? kExitSuccess : kExitFailure;
      }
      if (!status["leader"].Flag()) {
        return Fail({fmt::format("this manager stopped leading during pass {}", number)});
      }
      ShowProgress(status);
    }
  }

  // A controller that dies loses no work, which its silence does not say.
  int FailWaiting(Error error, std::string_view resumed) const {
    if (work_seen_ && error.kind == ErrorKind::kUnreachable) {
      error.message += fmt::format(". The next leader takes over {}", resumed);
    }
    return Fail(error);
  }

  void ShowProgress(JsonView status) {
    work_seen_ =
        work_seen_ || !status["drains"].Items().empty() || !status["moves"].Items().empty();
    if (as_json_) return;
    auto lines = ProgressLines(status);
    for (const auto& line : lines) {
      if (std::ranges::count(shown_, line) == 0) Print("  " + line + "\n");
    }
    shown_ = std::move(lines);
  }

  void Report(const json::value& value, std::string_view text) const {
    if (as_json_) return PrintJson(value);
    Print(text);
  }

  LocalApi api_;
  Style style_;
  bool as_json_;
  bool work_seen_ = false;
  std::vector<std::string> shown_;  // The progress lines of the last poll.
};

int Operate(const Environment& environment, bool as_json,
            const std::function<int(Operator&)>& command) {
  const auto config = ParseApiConfig(environment);
  if (!config) return Fail(config.error(), kExitUsage);
  auto token = clients::ReadSecretFile(config->rebalance_token_file);
  if (!token) {
    return Fail({token.error().message +
                 "; run this in the controller's container, or set SWARMCTL_REBALANCE_TOKEN_FILE"});
  }
  Operator session(config->listen, std::move(*token), ChooseStyle(environment), as_json);
  return command(session);
}

}  // namespace

int RunHealthcheck(const Environment& environment) {
  // Docker reserves exit code 2 of a health check, so every failure is 1.
  const auto config = ParseApiConfig(environment);
  if (!config) return Fail(config.error());
  const auto health = LocalApi(config->listen, "").Call("GET", "/healthz", std::chrono::seconds(4));
  if (!health) return Fail(health.error());
  Print(ToJsonText(*health) + "\n");
  return kExitSuccess;
}

int RunStatus(const Environment& environment, bool watch, bool as_json) {
  return Operate(environment, as_json, watch ? &Operator::Watch : &Operator::Status);
}

int RunRebalance(const Environment& environment, bool wait, bool as_json) {
  return Operate(environment, as_json, [&](Operator& session) { return session.Rebalance(wait); });
}

int RunCancelRebalance(const Environment& environment, bool as_json) {
  return Operate(environment, as_json, &Operator::CancelRebalance);
}

int RunDrain(const Environment& environment, const std::vector<std::string>& nodes,
             const planning::DrainOptions& options, bool yes, bool as_json) {
  return Operate(environment, as_json, [&](Operator& session) {
    return session.Drain(nodes, options, !yes && CanAsk());
  });
}

int RunUndrain(const Environment& environment, const std::string& node, bool as_json) {
  return Operate(environment, as_json, [&](Operator& session) { return session.Undrain(node); });
}

}  // namespace swarmctl::cmd
