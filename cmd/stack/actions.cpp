#include "cmd/stack/actions.hpp"

#include <fmt/core.h>
#include <csignal>
#include <cstdio>

#include "base/text.hpp"
#include "cmd/stack/views.hpp"
#include "stack/live/registries.hpp"
#include "stack/plan/fit.hpp"
#include "stack/plan/output.hpp"

namespace swarmctl::cmd {
namespace {

void PrintStackLines(std::string_view level, std::string_view message) {
  for (const auto line : Split(message, '\n')) fmt::print(stderr, "{}: {}\n", level, line);
}

Result<void> PrintStackOutput(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return {};
  }
  return Error{"cannot write to standard output"};
}

json::array HangsAsJson(const std::vector<planning::Hang>& hangs) {
  json::array all;
  for (const auto& hang : hangs) {
    all.push_back(json::object{{"service", hang.service},
                               {"certain", hang.certain},
                               {"reason", Name(hang.obstacle)},
                               {"tasks", hang.tasks},
                               {"message", stack::Describe(hang)}});
  }
  return all;
}

}  // namespace

StackCommand::StackCommand(StackArguments arguments) : arguments_(std::move(arguments)) {
  arguments_.options.start_history = true;
  if (arguments_.resolve_image != "always") {
    arguments_.options.resolve_image = arguments_.resolve_image == "changed"
                                           ? stack::ResolveImage::kChanged
                                           : stack::ResolveImage::kNever;
  }
}

int StackCommand::Do(Action action, int error_code) {
  const bool reads_only = action == &StackCommand::History || action == &StackCommand::Status;
  if (!reads_only) report_["changes"] = json::array();
  auto result = (this->*action)();
  if (!result) {
    const auto message = result.error().message;
    PrintStackLines("error", message);
    for (const auto line : Split(message, '\n')) errors_.emplace_back(ValidUtf8(line));
  }
  if (arguments_.json && !printed_) {
    report_["errors"] = std::move(errors_);
    report_["warnings"] = std::move(warnings_);
    if (const auto printed = PrintStackOutput(ToPrettyJsonText(report_) + "\n"); !printed) {
      PrintStackLines("error", printed.error().message);
      return error_code;
    }
  }
  return result ? *result : error_code;
}

Result<int> StackCommand::Render() {
  if (auto loaded = Load(); !loaded) return loaded.error();
  if (auto fits = stack::AllErrors(stack::CheckDataSizes(stack_)); !fits) return fits.error();
  for (const auto& problem : stack::CheckSpecs(stack_)) Warn("apply would refuse: " + problem);
  printed_ = true;
  const auto printed = PrintStackOutput(ToPrettyJsonText(stack::Render(stack_)) + "\n");
  return printed ? Result<int>(0) : printed.error();
}

Result<int> StackCommand::Diff() {
  if (auto loaded = Load(); !loaded) return loaded.error();
  if (auto connected = Connect(); !connected) return connected.error();
  stack::KnownImages images;
  const auto cluster = stack::ReadClusterFor(*engine_, stack_, images);
  if (!cluster) return cluster.error();
  stack::Fingerprints fingerprints;
  const auto& options = arguments_.options;
  const auto plan = MakePlan(stack_, *cluster, options, registries_, fingerprints);
  if (!plan) return plan.error();
  const auto hangs = CheckFit(*plan, *cluster, *engine_);
  if (!hangs) return hangs.error();
  for (const auto& warning : plan->warnings) Warn(warning);
  for (const auto& hang : *hangs) Warn(stack::Describe(hang));
  if (options.prune) {
    for (const auto& lost : WarnOfLostRevisions(stack_.name, *cluster, plan->unused)) Warn(lost);
  }
  for (const auto& refusal : plan->refusals) {
    PrintStackLines("warning", "apply would refuse: " + refusal);
    errors_.emplace_back(refusal);
  }
  const auto steps = Differences(*plan, options);
  report_["changes"] = StepsAsJson(steps);
  report_["hangs"] = HangsAsJson(*hangs);
  return steps.empty() ? Show("No differences\n", 0) : Show(StepsAsText(steps), 1);
}

Result<int> StackCommand::Apply() {
  if (auto loaded = Load(); !loaded) return loaded.error();
  if (auto connected = Connect(); !connected) return connected.error();
  auto run = StartRun();
  const auto applied = stack::Apply(stack_, arguments_.options, registries_, run);
  report_["undone"] = run.undone;
  return Finish(run, applied);
}

Result<int> StackCommand::Rollback() {
  const auto cluster = ConnectAndRead();
  if (!cluster) return cluster.error();
  const auto target = ChooseRollback(arguments_.name, *cluster, arguments_.to);
  if (!target) return target.error();
  report_["restores"] = target->number;
  const auto where = fmt::format("revision {}", target->number);
  stack_ = AsStack(arguments_.name, *target->contents, *cluster, where);
  auto& options = arguments_.options;
  options.prune = options.restoring = true;
  options.keep_replicas = options.keep_replicas || target->keep_replicas;
  options.restores = target->number;
  if (!arguments_.yes && CanAsk()) {
    stack::Fingerprints fingerprints;
    const auto plan = MakePlan(stack_, *cluster, options, registries_, fingerprints);
    if (!plan) return plan.error();
    const auto steps = Differences(*plan, options);
    if (!steps.empty() && !Confirm(StepsAsText(steps), fmt::format("Go back to {}?", where))) {
      return Error{"nothing was changed"};
    }
  }
  auto run = StartRun();
  run.progress("Going back to " + where);
  return Finish(run, stack::Apply(stack_, options, registries_, run));
}

Result<int> StackCommand::Remove() {
  if (auto connected = Connect(); !connected) return connected.error();
  auto run = StartRun();
  std::vector<std::string> errors;
  for (const auto& name : arguments_.names) {
    run.stack = name;
    if (const auto removed = RemoveStack(run); !removed) errors.push_back(removed.error().message);
  }
  report_["changes"] = StepsAsJson(run.done);
  const auto outcome = stack::AllErrors(errors);
  return outcome ? Result<int>(0) : outcome.error();
}

Result<int> StackCommand::History() {
  report_["revisions"] = json::array();
  const auto cluster = ConnectAndRead();
  if (!cluster) return cluster.error();
  const auto& name = arguments_.name;
  const auto history = ReadHistory(name, *cluster);
  if (history.revisions.empty()) {
    if (!StackNames(*cluster).contains(name)) return Error{"there is no stack " + Quote(name)};
    return Show(fmt::format("The stack {} has no revision yet\n", Printable(name)), 0);
  }
  report_["revisions"] = RevisionsAsJson(history, *cluster);
  return Show(RevisionsAsText(history, *cluster, ChooseStyle(environment_)), 0);
}

Result<int> StackCommand::Status() {
  report_["stacks"] = json::array();
  const auto cluster = ConnectAndRead();
  if (!cluster) return cluster.error();
  auto names = StackNames(*cluster);
  if (const auto& name = arguments_.name; !name.empty()) {
    if (!names.contains(name)) return Error{"there is no stack " + Quote(name)};
    names = {name};
  }
  std::string text;
  bool sound = true;
  for (const auto& name : names) {
    const auto status = JudgeStack(name, *cluster, arguments_.options.show_env);
    sound = sound && status.Sound();
    report_["stacks"].get_array().push_back(StackStatusAsJson(status));
    text += (text.empty() ? "" : "\n") + StackStatusAsText(status, ChooseStyle(environment_));
  }
  return Show(names.empty() ? "There are no stacks\n" : text, sound ? 0 : 1);
}

Result<void> StackCommand::Load() {
  auto loaded = LoadStack(arguments_.name, arguments_.files, environment_);
  if (!loaded) return loaded.error();
  stack_ = std::move(*loaded);
  for (const auto& warning : stack_.warnings) Warn(warning);
  return {};
}

Result<void> StackCommand::Connect() {
  const auto environment = arguments_.engine.Apply(environment_);
  const auto host = clients::FindDockerHost(environment);
  if (!host) return host.error();
  std::optional<clients::DockerCliConfig> logins;
  if (arguments_.with_registry_auth) {
    auto config = clients::ReadDockerCliConfig(environment);
    if (!config) return config.error();
    if (!config->warning.empty()) Warn(config->warning);
    logins = std::move(*config);
  }
  engine_ = clients::Connect(*host);
  registries_ = stack::AskThrough(*engine_, std::move(logins));
  return {};
}

Result<stack::Cluster> StackCommand::ConnectAndRead() {
  if (auto connected = Connect(); !connected) return connected.error();
  return stack::ReadCluster(*engine_, arguments_.name);
}

stack::Run StackCommand::StartRun() {
  // A reader that has gone away is no reason to leave a stack half applied.
  std::signal(SIGPIPE, SIG_IGN);
  const auto progress = [this](const std::string& line) {
    if (!arguments_.quiet) (void)Show(line + "\n", 0);
  };
  return {.engine = *engine_,
          .stack = arguments_.name,
          .deadline = engine_->Now() + ParseDuration(arguments_.timeout).value(),
          .progress = progress,
          .warn = [this](const std::string& message) { Warn(message); }};
}

Result<int> StackCommand::Finish(const stack::Run& run, const Result<void>& outcome) {
  report_["changes"] = StepsAsJson(run.done);
  report_["hangs"] = HangsAsJson(run.hangs);
  report_["revision"] = run.revision ? json::value(*run.revision) : json::value();
  return outcome ? Result<int>(0) : outcome.error();
}

void StackCommand::Warn(const std::string& message) {
  PrintStackLines("warning", message);
  warnings_.emplace_back(ValidUtf8(message));
}

Result<int> StackCommand::Show(std::string_view text, int exit_code) const {
  const auto printed = PrintStackOutput(arguments_.json ? "" : text);
  return printed ? Result<int>(exit_code) : printed.error();
}

}  // namespace swarmctl::cmd
