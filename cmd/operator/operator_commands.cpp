#include <fmt/core.h>
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>

#include "base/text.hpp"
#include "clients/secret_file.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/drain_request.hpp"
#include "cmd/operator/views.hpp"
#include "operations/config/config.hpp"
#include "operations/leader/leader.hpp"
#include "operations/leader/local_api.hpp"

namespace swarmctl::cmd {
namespace {

constexpr Duration kWatchInterval = std::chrono::seconds(1);

// One operator command: its way to the controller, and its output.
class Operator {
 public:
  Operator(std::unique_ptr<ControllerLink> link, Style style, bool as_json)
      : link_(std::move(link)), style_(style), as_json_(as_json) {}

  int Status() {
    const auto status = link_->Status();
    if (!status) return Fail(status.error());
    Report(*status, StatusText(style_, JsonView(*status)));
    const auto healthy = JsonView(*status)["controller"]["healthy"];
    return healthy && !healthy.Flag() ? kExitFailure : kExitSuccess;
  }

  // Outlasts a restart of the controller, but does not start without one.
  int Watch() {
    constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";
    auto status = link_->Status();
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
      link_->Pause(kWatchInterval);
      status = link_->Status();
    }
  }

  int Rebalance(bool wait) {
    const auto queued = link_->Rebalance(wait);
    if (!queued) return Fail(queued.error());
    const auto number = JsonView(*queued)["pass"].Integer();
    if (!wait || !as_json_) Report(*queued, fmt::format("Pass {} is queued\n", number));
    return wait ? AwaitPass(number) : kExitSuccess;
  }

  int CancelRebalance() {
    const auto answer = link_->CancelRebalance();
    if (!answer) return Fail(answer.error());
    Report(*answer,
           fmt::format("Pass {} is being cancelled\n", JsonView(*answer)["pass"].Integer()));
    return kExitSuccess;
  }

  int Drain(const std::vector<std::string>& nodes, planning::DrainOptions options, bool may_ask) {
    auto together = options;
    std::ranges::remove_copy(nodes, std::back_inserter(together.with), nodes.front());
    const auto settled =
        SettleLocalData(link_->PlanDrain(nodes.front(), together), options, may_ask);
    if (!settled) return FailForNodes(nodes, settled.error());
    const auto answers = link_->Drain({nodes.begin(), nodes.end()}, options, ShowProgress());
    return answers ? ReportDrains(nodes, *answers) : FailForNodes(nodes, answers.error());
  }

  int Undrain(const std::string& node) {
    const auto answer = link_->Undrain(node);
    if (!answer) return FailForNodes({node}, answer.error());
    const JsonView report(*answer);
    Report(*answer, fmt::format("{}: {}\n", Printable(report["hostname"].Text()),
                                style_.Paint(report["availability"].Text(), Colour::kGreen)));
    return kExitSuccess;
  }

 private:
  // Lets a person say what becomes of local data that nobody has decided on. The controller makes
  // the other checks.
  static Result<void> SettleLocalData(const Result<json::value>& plan,
                                      planning::DrainOptions& options, bool may_ask) {
    if (!plan) return Error{"nothing was drained: " + plan.error().message};
    const DataInPlan data{JsonView(*plan)};
    if (!data.undecided.empty() && !may_ask) return UndecidedError(data);
    std::ranges::for_each(data.left_behind, Complain);
    if (data.undecided.empty()) return {};
    std::ranges::for_each(data.undecided, Complain);
    options.local_data = AskAboutLocalData(std::cin, std::cerr);
    if (!options.local_data) return Error{"cancelled; nothing was drained"};
    return {};
  }

  // In the shape that the answers would have had.
  int FailForNodes(const std::vector<std::string>& nodes, const Error& error) const {
    json::array errors;
    for (const auto& node : nodes) errors.push_back(NodeError(node, error));
    if (as_json_) PrintJson(nodes.size() > 1 ? json::value(errors) : errors.front());
    return Fail(error);
  }

  static json::object NodeError(const std::string& node, const Error& error) {
    return {{"node", ValidUtf8(node)}, {"error", ValidUtf8(error.message)}};
  }

  int ReportDrains(const std::vector<std::string>& nodes,
                   const ControllerLink::Answers& answers) const {
    const bool several = nodes.size() > 1;
    json::array reports;
    std::set<std::string> said;
    bool drained = true;
    for (const auto& node : nodes) {
      const auto& answer = answers.at(node);
      drained = drained && answer && JsonView(*answer)["status"].Text() == "drained";
      if (answer) {
        reports.push_back(*answer);
        if (!several || !as_json_) Report(*answer, DrainText(style_, JsonView(*answer)));
        continue;
      }
      if (!several) return FailForNodes(nodes, answer.error());
      reports.push_back(NodeError(node, answer.error()));
      // Nodes that were refused together have one reason.
      if (said.insert(answer.error().message).second)
        Complain(node + ": " + answer.error().message);
    }
    if (several && as_json_) PrintJson(reports);
    return drained ? kExitSuccess : kExitFailure;
  }

  int AwaitPass(std::int64_t number) {
    const auto end = link_->AwaitPass(number, ShowProgress());
    if (!end) return Fail(end.error());
    const JsonView pass(end->pass);
    const JsonView status(end->status);
    Report(end->pass, BlockedText(style_, pass, status) + PassText(style_, pass) +
                          OpenMovesText(style_, status));
    return pass["succeeded"].Flag() ? kExitSuccess : kExitFailure;
  }

  // Prints the lines that the last status did not have.
  ControllerLink::Progress ShowProgress() {
    return [this](JsonView status) {
      if (as_json_) return;
      auto lines = ProgressLines(status);
      for (const auto& line : lines) {
        if (std::ranges::count(shown_, line) == 0) Print("  " + line + "\n");
      }
      shown_ = std::move(lines);
    };
  }

  void Report(const json::value& value, std::string_view text) const {
    if (as_json_) return PrintJson(value);
    Print(text);
  }

  std::unique_ptr<ControllerLink> link_;
  Style style_;
  bool as_json_;
  std::vector<std::string> shown_;  // The progress lines of the last poll.
};

int Operate(const Invocation& call, const std::function<int(Operator&)>& command) {
  const auto& environment = call.environment;
  const auto run = [&](std::unique_ptr<ControllerLink> link) {
    Operator session(std::move(link), ChooseStyle(environment), call.as_json);
    return command(session);
  };
  const auto config = ParseApiConfig(call.engine_named ? Environment() : environment);
  if (!config) return Fail(config.error(), kExitUsage);
  std::error_code ignored;
  const bool token_meant = !Variables(environment).Text("SWARMCTL_REBALANCE_TOKEN_FILE").empty() ||
                           std::filesystem::exists(config->rebalance_token_file, ignored);
  if (call.engine_named || !token_meant) {
    auto host = clients::FindDockerHost(environment);
    return host ? run(LinkThroughSwarm(std::move(*host))) : Fail(host.error(), kExitUsage);
  }
  auto token = clients::ReadSecretFile(config->rebalance_token_file);
  if (!token) {
    return Fail({token.error().message +
                 "; mend SWARMCTL_REBALANCE_TOKEN_FILE, or name a manager with -H"});
  }
  return run(LinkLocally(config->listen, std::move(*token)));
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

int RunStatus(const Invocation& call, bool watch) {
  return Operate(call, watch ? &Operator::Watch : &Operator::Status);
}

int RunRebalance(const Invocation& call, bool wait) {
  return Operate(call, [&](Operator& session) { return session.Rebalance(wait); });
}

int RunCancelRebalance(const Invocation& call) { return Operate(call, &Operator::CancelRebalance); }

int RunDrain(const Invocation& call, const std::vector<std::string>& nodes,
             const planning::DrainOptions& options, bool yes) {
  return Operate(
      call, [&](Operator& session) { return session.Drain(nodes, options, !yes && CanAsk()); });
}

int RunUndrain(const Invocation& call, const std::string& node) {
  return Operate(call, [&](Operator& session) { return session.Undrain(node); });
}

}  // namespace swarmctl::cmd
