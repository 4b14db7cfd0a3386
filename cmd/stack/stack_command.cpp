#include "cmd/stack/stack_command.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/text.hpp"
#include "clients/docker_cli.hpp"
#include "cmd/engine_choice.hpp"
#include "stack/input.hpp"
#include "stack/output.hpp"
#include "stack/registries.hpp"
#include "stack/run.hpp"

namespace swarmctl::cmd {
namespace {

struct StackArguments {
  std::string name;
  std::vector<std::string> names;  // Of rm.
  stack::InputFiles files;
  stack::ApplyOptions options;
  std::string resolve_image = "always";
  std::string timeout = "10m";
  EngineChoice engine;
  bool with_registry_auth = false;
  bool quiet = false;
  bool json = false;
};

void PrintStackLines(std::string_view level, std::string_view message) {
  for (const auto line : Split(message, '\n')) fmt::print(stderr, "{}: {}\n", level, line);
}

void PrintStackWarning(const std::string& message) { PrintStackLines("warning", message); }

Result<void> PrintStackOutput(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return {};
  }
  return Error{"cannot write to standard output"};
}

// One run of a stack subcommand. Each gives its exit code, or an error.
class StackCommand {
 public:
  explicit StackCommand(StackArguments arguments) : arguments_(std::move(arguments)) {
    if (arguments_.resolve_image != "always") {
      arguments_.options.resolve_image = arguments_.resolve_image == "changed"
                                             ? stack::ResolveImage::kChanged
                                             : stack::ResolveImage::kNever;
    }
  }

  Result<int> Render() {
    if (auto loaded = Load(); !loaded) return loaded.error();
    return Print(ToPrettyJsonText(stack::Render(stack_)) + "\n", 0);
  }

  Result<int> Diff() {
    if (auto ready = LoadAndConnect(); !ready) return ready.error();
    const auto cluster = engine_->ReadCluster(stack_.name);
    if (!cluster) return cluster.error();
    stack::Fingerprints fingerprints;
    const auto plan = MakePlan(stack_, *cluster, arguments_.options, registries_, fingerprints);
    if (!plan) return plan.error();
    for (const auto& warning : plan->warnings) PrintStackWarning(warning);
    for (const auto& refusal : plan->refusals) PrintStackWarning("apply would refuse: " + refusal);
    const auto steps = Differences(*plan, arguments_.options);
    if (arguments_.json) return Print(Report(steps, plan->refusals), steps.empty() ? 0 : 1);
    return steps.empty() ? Print("No differences\n", 0) : Print(StepsAsText(steps), 1);
  }

  Result<int> Apply() {
    if (auto ready = LoadAndConnect(); !ready) return ready.error();
    auto run = StartRun();
    run.stack = stack_.name;
    const auto applied = stack::Apply(stack_, arguments_.options, registries_, run);
    return Finish(run, applied);
  }

  Result<int> Remove() {
    if (auto connected = Connect(); !connected) return connected.error();
    auto run = StartRun();
    std::vector<std::string> errors;
    for (const auto& name : arguments_.names) {
      run.stack = name;
      if (const auto removed = RemoveStack(run); !removed)
        errors.push_back(removed.error().message);
    }
    return Finish(run, stack::AllErrors(errors));
  }

 private:
  Result<void> Load() {
    auto loaded = LoadStack(arguments_.name, arguments_.files, environment_);
    if (!loaded) return loaded.error();
    stack_ = std::move(*loaded);
    for (const auto& warning : stack_.warnings) PrintStackWarning(warning);
    return {};
  }

  Result<void> Connect() {
    const auto environment = arguments_.engine.Apply(environment_);
    const auto host = clients::FindDockerHost(environment);
    if (!host) return host.error();
    std::optional<clients::DockerCliConfig> logins;
    if (arguments_.with_registry_auth) {
      auto config = clients::ReadDockerCliConfig(environment);
      if (!config) return config.error();
      logins = std::move(*config);
    }
    registries_ = AskThrough(engine_.emplace(*host), std::move(logins));
    return {};
  }

  Result<void> LoadAndConnect() {
    const auto loaded = Load();
    return loaded ? Connect() : loaded;
  }

  stack::Run StartRun() {
    // A reader that has gone away is no reason to leave a stack half applied.
    std::signal(SIGPIPE, SIG_IGN);
    const auto progress = [this](const std::string& line) {
      if (!arguments_.quiet && !arguments_.json) (void)PrintStackOutput(line + "\n");
    };
    return {.engine = *engine_,
            .deadline = engine_->Now() + ParseDuration(arguments_.timeout).value(),
            .progress = progress,
            .warn = PrintStackWarning};
  }

  Result<int> Finish(const stack::Run& run, const Result<void>& outcome) const {
    std::vector<std::string> errors;
    if (!outcome) {
      const auto message = outcome.error().message;
      for (const auto line : Split(message, '\n')) errors.emplace_back(line);
    }
    const auto printed = Print(arguments_.json ? Report(run.done, errors) : "", 0);
    return outcome ? printed : outcome.error();
  }

  static std::string Report(const std::vector<stack::Step>& steps,
                            const std::vector<std::string>& errors) {
    json::object report;
    report["changes"] = StepsAsJson(steps);
    report["errors"] = json::array(errors.begin(), errors.end());
    return ToPrettyJsonText(report) + "\n";
  }

  static Result<int> Print(std::string_view text, int exit_code) {
    const auto printed = PrintStackOutput(text);
    return printed ? Result<int>(exit_code) : printed.error();
  }

  StackArguments arguments_;
  clients::Environment environment_ = clients::ProcessEnvironment();
  compose::UnresolvedStack stack_;
  std::optional<stack::BlockingEngine> engine_;
  stack::Registries registries_;
};

void AddManifestOptions(CLI::App& command, StackArguments& arguments) {
  const auto not_empty = [](const std::string& path) { return path.empty() ? "is empty" : ""; };
  command.add_option("NAME", arguments.name, "The stack")->required();
  command
      .add_option("-c,--compose-file", arguments.files.manifests,
                  "A stack file, or - for standard input; later files override earlier ones")
      ->required()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("FILE");
  command
      .add_option("--env-file", arguments.files.env_files,
                  "Variables to interpolate; the environment overrides them")
      ->allow_extra_args(false)
      ->type_name("FILE");
  command
      .add_option("--policy", arguments.files.policy,
                  "The host paths and outside resources that the stack may use")
      ->check(not_empty)
      ->type_name("FILE");
}

void AddPlanOptions(CLI::App& command, StackArguments& arguments) {
  AddManifestOptions(command, arguments);
  AddEngineOptions(command, arguments.engine);
  auto& options = arguments.options;
  command
      .add_option("--resolve-image", arguments.resolve_image,
                  "When to ask the registry for an image's digest")
      ->check(CLI::IsMember({"always", "changed", "never"}))
      ->capture_default_str();
  command.add_flag("--with-registry-auth", arguments.with_registry_auth,
                   "Send your registry logins to Swarm");
  command.add_flag("--keep-replicas", options.keep_replicas,
                   "Leave the replica counts of existing services as they are");
  command.add_flag("--prune", options.prune,
                   "Remove the stack's unused services, networks, configs and secrets");
  command.add_flag("--recreate", options.recreate,
                   "Allow downtime to change a network or a service's mode");
  command.add_flag("--rotate-secrets", options.rotate_secrets,
                   "Replace the secrets that another tool made");
}

void AddWaitOptions(CLI::App& command, StackArguments& arguments) {
  const auto is_timeout = [](const std::string& text) {
    const auto duration = ParseDuration(text);
    const bool sane = duration && *duration > Duration() && *duration <= std::chrono::days(7);
    return sane ? "" : "must be a duration such as 90s or 10m, up to 168h";
  };
  command.add_option("--timeout", arguments.timeout, "How long to wait in all")
      ->check(is_timeout)
      ->type_name("DURATION")
      ->capture_default_str();
  command.add_flag("-q,--quiet", arguments.quiet, "Print only warnings and errors");
}

}  // namespace

void AddStackCommand(CLI::App& app, int& exit_code) {
  auto* group = app.add_subcommand("stack", "Render, compare, apply and remove stack files");
  group->require_subcommand(1);
  const auto arguments = std::make_shared<StackArguments>();
  const auto add = [&](const char* name, const char* purpose, Result<int> (StackCommand::*run)(),
                       int error_code) -> CLI::App& {
    auto* command = group->add_subcommand(name, purpose);
    command->add_flag("--json", arguments->json, "Print JSON");
    command->callback([=, &exit_code] {
      const auto result = (StackCommand(*arguments).*run)();
      if (!result) PrintStackLines("error", result.error().message);
      exit_code = result ? *result : error_code;
    });
    return *command;
  };

  auto& render = add("render", "Print the Engine API specs as JSON; needs no daemon",
                     &StackCommand::Render, 1);
  AddManifestOptions(render, *arguments);

  auto& diff = add("diff", "Show what apply would change; exit 1 if anything, 2 on an error",
                   &StackCommand::Diff, 2);
  AddPlanOptions(diff, *arguments);

  auto& apply = add("apply", "Write what differs, and wait until it runs", &StackCommand::Apply, 1);
  apply.alias("deploy")->alias("up");
  AddPlanOptions(apply, *arguments);
  AddWaitOptions(apply, *arguments);
  apply.add_flag("-d,--detach", arguments->options.detach, "Do not wait for the services");

  auto& remove = add("rm", "Remove stacks but for their volumes, and wait until they are gone",
                     &StackCommand::Remove, 1);
  remove.alias("remove")->alias("down");
  remove.add_option("NAME", arguments->names, "The stacks")->required();
  AddEngineOptions(remove, arguments->engine);
  AddWaitOptions(remove, *arguments);
}

}  // namespace swarmctl::cmd
