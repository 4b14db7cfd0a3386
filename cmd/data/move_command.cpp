#include "cmd/data/move_command.hpp"

#include "cmd/data/copy_views.hpp"
#include "cmd/invocation.hpp"
#include "cmd/options.hpp"
#include "cmd/view_parts.hpp"
#include "copier/copier.hpp"

namespace swarmctl::cmd {
namespace {

using reconcilers::CopyAnswer;

struct MoveArguments {
  EngineChoice engine;
  bool json = false;
  bool cancel = false;
  std::string from;
  std::string job;
  operations::MoveCommand command;
};

int FailMove(const Invocation& call, const Error& error, json::object fields = {}) {
  fields["error"] = ValidUtf8(error.message);
  if (call.as_json) PrintJson(fields);
  return Fail(error);
}

int ShowMovedTask(const Invocation& call, const state::Request& request,
                  reconcilers::Status::Pass pass) {
  auto error = std::exchange(pass.error, "");
  if (error.empty() && pass.moved == 0) error = "the task did not move: " + pass.exit_reason;
  if (!error.empty()) return FailMove(call, {error}, Encode(pass));
  call.Show(pass, [&](const Style& style, const auto& ended) {
    return Remarks(style, "Warning:", ended.warnings) +
           Printable(fmt::format("Moved a task of {} off {}", request.service, request.nodes[0])) +
           "\n";
  });
  return kExitSuccess;
}

// `wanted` is the result that counts as success.
int ShowCopy(const Invocation& call, const CopyAnswer& answer, std::string_view wanted) {
  if (answer.copies.empty())
    return FailMove(call, {"the copy's result is lost; see swarmctl events"});
  const auto& copy = answer.copies.front();
  if (copy.result != wanted) {
    if (!call.as_json) Print(Remarks(call.Look(), "Warning:", answer.warnings));
    return FailMove(call, {copy.Moved() ? "it was too late: the service has moved" : copy.problem},
                    Encode(answer));
  }
  call.Show(answer, [&](const Style& style, const CopyAnswer& /*same*/) {
    return Remarks(style, "Warning:", answer.warnings) + CopyResultText(style, copy);
  });
  return kExitSuccess;
}

int RunMove(const Invocation& call, const MoveArguments& given) {
  return call.WithEngine([&](auto& engine, Terminal& terminal) {
    auto command = given.command;
    command.request.nodes = {given.from};
    if (given.cancel) {
      const auto answer = operations::CancelCopy(engine, command.request.service, terminal);
      return answer ? ShowCopy(call, *answer, "failed") : FailMove(call, answer.error());
    }
    CopyProgress progress(terminal);
    const auto answer = operations::Move(
        engine, command, terminal, {[&](const auto& status) { progress.Show(status.copies); }});
    progress.EndLine();
    if (!answer) return FailMove(call, answer.error());
    const Overloaded show{
        [&](const operations::MovePlan& plan) {
          call.Show(plan, [](const Style& /*style*/, const auto& planned) {
            std::string text;
            for (const auto& line : planned.consequences) text += Printable(line) + ".\n";
            return text.empty() ? "No data would be copied.\n" : text;
          });
          return kExitSuccess;
        },
        [&](const reconcilers::Status::Pass& pass) {
          return ShowMovedTask(call, command.request, pass);
        },
        [&](const CopyAnswer& copied) { return ShowCopy(call, copied, "moved"); }};
    return std::visit(show, *answer);
  });
}

}  // namespace

void AddMoveCommands(CLI::App& app, int& exit_code) {
  const auto given = std::make_shared<MoveArguments>();
  auto& request = given->command.request;
  auto& move =
      *app.add_subcommand("move", "Move a service's task off a node, with its data, and wait");
  AddNodeOption(move, "service", request.service, "Its name or ID")
      ->type_name("SERVICE")
      ->required();
  const std::array of_a_move{
      AddNodeOption(move, "--from", given->from,
                    "The node's hostname or ID; required, except with --cancel"),
      AddNodeOption(move, "--to", request.to, "The node that it goes to; by default one is chosen"),
      AddParsedOption(move, "--local-data", request.local_data, state::ParseLocalData,
                      "With move, it starts there without its data")
          ->type_name("copy|move"),
      AddNodeOption(move, "--include", request.include,
                    "Also copy this path, or this volume that is not a plain local one")
          ->type_name("NAME")
          ->allow_extra_args(false),
      move.add_flag("--force", request.force, "Accept the loss of its anonymous volumes"),
      move.add_flag("--dry-run", given->command.dry_run,
                    "Only show what would be copied, and where")};
  auto* cancel =
      move.add_flag("--cancel", given->cancel, "End its copy, and leave it where it was");
  for (auto* option : of_a_move) cancel->excludes(option);
  move.add_flag("-y,--yes", given->command.yes, "Do not ask first");
  move.add_flag("--json", given->json, "Print JSON");
  AddEngineOptions(move, given->engine);
  move.callback([given, &exit_code] {
    if (!given->cancel && given->from.empty()) throw CLI::RequiredError("--from");
    for (auto& name : given->command.request.include) {
      while (name.size() > 1 && name.ends_with('/')) name.pop_back();
    }
    exit_code = RunMove(
        {given->engine.Apply(clients::ProcessEnvironment()), given->engine.Given(), given->json},
        *given);
  });

  // Only the controller runs this, so the help does not list it.
  auto& hidden = *app.add_subcommand("copier", "Do one side of a copy")->group("");
  hidden.add_option("job", given->job)->required();
  hidden.callback([given, &exit_code] {
    const auto job = state::DecodeCopyJob(given->job);
    exit_code = job ? copier::Run(*job) : Fail(job.error(), kExitUsage);
  });
}

}  // namespace swarmctl::cmd
