#include <fmt/core.h>

#include "base/text.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/views.hpp"
#include "operations/inspect/plan.hpp"

namespace swarmctl::cmd {

int RunPlan(const Invocation& call, const std::vector<std::string>& drain,
            const planning::DrainOptions& options, bool check) {
  const auto config = ParseClusterConfig(call.environment);
  if (!config) return Fail(config.error(), kExitUsage);
  ComplainOfUnknownVariables(call.environment);

  const auto plan = ReadPlan(config->docker, call.environment, {drain, options});
  if (!plan) {
    const Error error{
        fmt::format("cannot plan for {}: {}", config->docker.name, plan.error().message)};
    if (call.as_json) PrintJson({{"error", ValidUtf8(error.message)}});
    return Fail(error);
  }
  if (call.as_json) {
    PrintJson(*plan);
  } else {
    Print(PlanText(ChooseStyle(call.environment), JsonView(*plan)));
  }
  return check && !JsonView(*plan)["safe"].Flag() ? kExitFailure : kExitSuccess;
}

}  // namespace swarmctl::cmd
