#include <fmt/core.h>

#include "cmd/commands.hpp"
#include "cmd/operator/read_plan.hpp"
#include "cmd/operator/views.hpp"

namespace swarmctl::cmd {

int RunPlan(const Invocation& call, const std::vector<std::string>& drain,
            const planning::DrainOptions& options, bool check) {
  const auto config = ParseClusterConfig(call.environment);
  if (!config) return Fail(config.error(), kExitUsage);
  ComplainOfUnknownVariables(call.environment);

  const auto plan = ReadPlan(config->docker, call.environment, {drain, options});
  if (!plan)
    return Fail({fmt::format("cannot plan for {}: {}", config->docker.name, plan.error().message)});
  if (call.as_json) {
    PrintJson(*plan);
  } else {
    Print(PlanText(ChooseStyle(call.environment), JsonView(*plan)));
  }
  return check && !JsonView(*plan)["safe"].Flag() ? kExitFailure : kExitSuccess;
}

}  // namespace swarmctl::cmd
