#include "cmd/roll/roll_command.hpp"

#include "base/text.hpp"
#include "cmd/options.hpp"
#include "operations/roll/roll.hpp"

namespace swarmctl::cmd {
namespace {

struct RollArguments {
  EngineChoice engine;
  RollRequest request;
  bool json = false;
  bool cancel = false;
};

Result<state::Role> ParseRole(std::string_view text) {
  for (const auto role : {state::Role::kWorker, state::Role::kManager}) {
    if (text == Name(role)) return role;
  }
  return Error{Quote(text) + " is neither worker nor manager"};
}

}  // namespace

void AddRollCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<RollArguments>();
  auto& request = arguments->request;
  auto& roll = *app.add_subcommand(
      "roll", "Take each node out, run a command for it, and bring it back; or resume that");
  const auto duration = [&](const char* name, Duration& value, const char* summary) {
    return AddParsedOption(roll, name, value, planning::ParseDrainTimeout, summary)
        ->type_name("DURATION")
        ->default_str(FormatDuration(value));
  };
  const std::vector of_a_round{
      roll.add_option("--exec", request.command,
                      "A shell command, run here with NODE_ADDRESS, NODE_HOSTNAME and NODE_ID set")
          ->type_name("COMMAND"),
      AddNodeOption(roll, "--node", request.selection.names, "Only this node; repeat it for more")
          ->allow_extra_args(false),
      AddParsedOption(roll, "--role", request.selection.role, ParseRole,
                      "Only the nodes of this role")
          ->type_name("worker|manager"),
      roll.add_option("--parallel", request.settings.parallel,
                      "How many workers may be out at once")
          ->type_name("N")
          ->check(CLI::Range(1, 100))
          ->capture_default_str(),
      duration("--settle", request.settings.settle,
               "How long after the command a restart may still begin"),
      duration("--timeout", request.settings.timeout,
               "How long a node may take to empty, or to come back"),
      duration("--exec-timeout", request.command_timeout, "How long the command may run"),
      roll.add_flag("--force", request.settings.force,
                    "Stop jobs, and tasks that have nowhere to run, cannot be moved, or have a "
                    "volume with no name"),
      roll.add_flag("--dry-run", request.dry_run,
                    "Only show the order, the restarts and the interruptions")};
  auto* cancel = roll.add_flag("--cancel", arguments->cancel,
                               "End the open round or turn, and put its nodes back");
  for (auto* option : of_a_round) cancel->excludes(option);
  roll.add_flag("-y,--yes", request.yes, "Do not ask first");
  roll.add_flag("--json", arguments->json, "Print JSON");
  AddEngineOptions(roll, arguments->engine);
  roll.callback([arguments, &exit_code] {
    const auto& asked = arguments->request;
    const Invocation call{arguments->engine.Apply(clients::ProcessEnvironment()),
                          arguments->engine.Given(), arguments->json};
    if (!arguments->cancel && !asked.dry_run && Trim(asked.command).empty())
      throw CLI::RequiredError("--exec");
    exit_code = arguments->cancel ? RunCancelRoll(call, asked.yes) : RunRoll(call, asked);
  });
}

}  // namespace swarmctl::cmd
