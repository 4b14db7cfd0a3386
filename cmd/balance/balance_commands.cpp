#include "cmd/balance/balance_commands.hpp"

#include "cmd/commands.hpp"
#include "cmd/options.hpp"

namespace swarmctl::cmd {
namespace {

struct BalanceArguments {
  EngineChoice engine;
  bool json = false;
  bool once = false;
  std::optional<Duration> span;
};

}  // namespace

void AddBalanceCommands(CLI::App& app, int& exit_code) {
  const auto given = std::make_shared<BalanceArguments>();
  const auto add = [&](const char* name, const char* summary,
                       std::function<int(const Invocation&)> run) -> CLI::App& {
    auto& command = *app.add_subcommand(name, summary);
    command.add_flag("--json", given->json, "Print JSON");
    command.callback([given, run = std::move(run), &exit_code] {
      exit_code = run(
          {given->engine.Apply(clients::ProcessEnvironment()), given->engine.Given(), given->json});
    });
    return command;
  };

  auto& top =
      add("top", "Show measured use by node and by service, beside the reservations", RunTop);
  auto& pause = add("pause", "Hold automatic passes and turns back",
                    [given](auto& call) { return RunPause(call, given->span); });
  AddParsedOption(
      pause, "--for", given->span,
      +[](std::string_view text) {
        return operations::DurationFrom(std::chrono::seconds(1))(text);
      },
      "For this long, and not until resume")
      ->type_name("DURATION");
  auto& resume = add("resume", "End a pause", RunResume);
  for (auto* command : {&top, &pause, &resume}) AddEngineOptions(*command, given->engine);

  auto& agent =
      add("agent", "Report this node's memory and CPU use, and each container's, to the leader",
          [given](auto& call) { return RunAgent(call, given->once); });
  agent.get_option("--json")->needs(
      agent.add_flag("--once", given->once, "Print one reading, and send nothing"));
}

}  // namespace swarmctl::cmd
