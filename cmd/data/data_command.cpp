#include "cmd/data/data_command.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cmd/data/data_view.hpp"
#include "cmd/options.hpp"
#include "operations/data/corrections.hpp"
#include "operations/inspect/plan.hpp"
#include "planning/data/homes.hpp"
#include "planning/drain/request.hpp"

namespace swarmctl::cmd {
namespace {

struct DataArguments {
  EngineChoice engine;
  bool json = false;
  bool yes = false;
  std::string service;
  std::string node;
  std::string volume;
};

class DataCommand {
 public:
  DataCommand(const DataArguments& arguments, clients::DockerHost host, Style style)
      : arguments_(arguments), host_(std::move(host)), style_(style) {}

  int List() const {
    const auto store = ReadCluster(host_);
    if (!store) return Report(store.error());
    const auto report = DataJson(**store, std::chrono::system_clock::now());
    arguments_.json ? PrintJson(report) : Print(DataText(style_, JsonView(report)));
    return (*store)->Data().unreadable.empty() ? kExitSuccess : kExitFailure;
  }

  int Use() const {
    state::Service service;
    state::Node node;
    std::set<state::NodeId> earlier_homes;
    const auto correct = [&](const state::Store& store) -> Result<planning::Correction> {
      const auto found = ResolveTarget(store, planning::Named{arguments_.node});
      if (const auto* refusal = std::get_if<planning::Refused>(&found))
        return Error{refusal->message};
      node = *store.Find(std::get<state::NodeId>(found));
      std::vector<std::string_view> names;
      for (const auto& [id, workload] : store.Workloads()) {
        names.push_back(workload->service.name);
        if (id.text != arguments_.service && names.back() != arguments_.service) continue;
        service = workload->service;
        earlier_homes = planning::HomesOf(service, store);
        return planning::UseData(store, *workload, node);
      }
      return Error{fmt::format("no service is called {}{}", Quote(arguments_.service),
                               Suggestion(arguments_.service, names))};
    };
    const auto stored = StoreCorrection(host_, correct, arguments_.yes);
    if (!stored) return Report(stored.error());
    const auto done =
        fmt::format("The true copy of {}'s data is now the one on {}", service.name, node.hostname);
    if (const auto runs = AwaitServiceAt(host_, service.id, node.id); !runs) {
      const auto protect = [&](const state::Store& store) -> Result<planning::Correction> {
        return planning::ProtectAgain(store, service.name, earlier_homes);
      };
      const auto kept = StoreCorrection(host_, protect, true);
      return Report(
          Error{fmt::format("{}, but it does not run there: {}. {}", done, runs.error().message,
                            kept ? "Any earlier copy stays protected"
                                 : "The earlier copy is not protected: " + kept.error().message)},
          true);
    }
    return Report(*stored, done + ".");
  }

  int Forget() const {
    const auto correct = [&](const state::Store& store) {
      return planning::ForgetData(store, arguments_.node, arguments_.volume);
    };
    const auto stored = StoreCorrection(host_, correct, arguments_.yes);
    return stored ? Report(*stored, "") : Report(stored.error());
  }

 private:
  int Report(const Error& error, bool recorded = false) const {
    if (arguments_.json) PrintJson({{"recorded", recorded}, {"error", error.message}});
    return Fail(error);
  }

  int Report(std::vector<std::string> notes, const std::string& summary) const {
    if (!summary.empty()) notes.push_back(summary);
    if (arguments_.json) {
      PrintJson({{"recorded", true}, {"notes", json::array(notes.begin(), notes.end())}});
    } else {
      for (const auto& note : notes) Print(style_.Paint(note) + "\n");
    }
    return kExitSuccess;
  }

  const DataArguments& arguments_;
  clients::DockerHost host_;
  Style style_;
};

int RunData(const DataArguments& arguments, int (DataCommand::*action)() const) {
  const auto environment = arguments.engine.Apply(clients::ProcessEnvironment());
  const auto host = clients::FindDockerHost(environment);
  if (!host && arguments.json) PrintJson(json::object{{"error", host.error().message}});
  if (!host) return Fail(host.error(), kExitUsage);
  return (DataCommand(arguments, *host, ChooseStyle(environment)).*action)();
}

}  // namespace

void AddDataCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<DataArguments>();
  auto* list = app.add_subcommand("data", "List each local volume or path, and the nodes with it");
  list->require_subcommand(0, 1);
  auto* use = list->add_subcommand(
      "use", "Say which node has the true copy of a service's data, and run the service there");
  AddNodeOption(*use, "service", arguments->service, "Its name or ID")
      ->type_name("SERVICE")
      ->required();
  auto* forget = list->add_subcommand("forget", "Say that the copies on a node no longer matter");
  AddNodeOption(*forget, "volume", arguments->volume, "Only this volume or path")
      ->type_name("VOLUME");
  for (auto* command : {use, forget}) {
    AddNodeOption(*command, "--node", arguments->node, "Its hostname or ID")->required();
    command->add_flag("-y,--yes", arguments->yes, "Do not ask first");
  }
  for (auto* command : {list, use, forget}) {
    command->add_flag("--json", arguments->json, "Print JSON");
    AddEngineOptions(*command, arguments->engine);
  }
  list->callback([=, &exit_code] {
    auto action = &DataCommand::List;
    if (use->parsed()) action = &DataCommand::Use;
    if (forget->parsed()) action = &DataCommand::Forget;
    exit_code = RunData(*arguments, action);
  });
}

}  // namespace swarmctl::cmd
