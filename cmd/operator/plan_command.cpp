#include <fmt/core.h>

#include "cmd/cluster_clients.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/views.hpp"
#include "reconcilers/bodies.hpp"

namespace swarmctl::cmd {

int RunPlan(const Environment& environment, const std::vector<std::string>& drain,
            const planning::DrainOptions& options, bool check, bool as_json) {
  const auto config = ParseClusterConfig(environment);
  if (!config) return Fail(config.error(), kExitUsage);
  ComplainOfUnknownVariables(environment);

  clients::AsioLoop loop;
  const telemetry::Log log([](const telemetry::LogLine& line) {
    Complain(fmt::format("{} {}", line.message, ToJsonText(line.fields)));
  });
  ClusterClients clients(loop, *config, log);
  const auto preview = loop.Await<reconcilers::Preview>([&](auto stop, auto then) {
    reconcilers::ReadPreview(loop, clients.engine, clients.memory.get(), config->settings,
                             {drain, options}, stop, then);
  });
  if (!preview) {
    return Fail(
        {fmt::format("cannot plan for {}: {}", config->docker.name, preview.error().message)});
  }

  const json::value plan = reconcilers::ToJson(*preview);
  if (as_json) {
    PrintJson(plan);
  } else {
    Print(PlanText(ChooseStyle(environment), JsonView(plan)));
  }
  return check && preview->safe != true ? kExitFailure : kExitSuccess;
}

}  // namespace swarmctl::cmd
