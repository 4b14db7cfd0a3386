#include "cmd/invocation.hpp"

#include <fmt/core.h>
#include <filesystem>

#include "clients/secret_file.hpp"

namespace swarmctl::cmd {

int Invocation::WithEngine(
    const std::function<int(clients::BlockingEngine&, Terminal&)>& command) const {
  const auto host = clients::FindDockerHost(environment);
  if (!host) return Fail(host.error(), kExitUsage);
  Terminal terminal(as_json);
  return command(*clients::Connect(*host), terminal);
}

int Invocation::WithPlanner(
    const std::function<int(clients::BlockingEngine&, Terminal&)>& command) const {
  if (const auto config = operations::ParseClusterConfig(environment); !config)
    return Fail(config.error(), kExitUsage);
  ComplainOfUnknownVariables(environment);
  return WithEngine(command);
}

int Invocation::WithLeader(
    const std::function<int(operations::Leader&, Terminal&)>& command) const {
  const auto config = operations::ParseApiConfig(engine_named ? Environment() : environment);
  if (!config) return Fail(config.error(), kExitUsage);
  std::error_code ignored;
  const bool token_meant =
      !operations::Variables(environment).Text("SWARMCTL_REBALANCE_TOKEN_FILE").empty() ||
      std::filesystem::exists(config->rebalance_token_file, ignored);
  if (engine_named || !token_meant) {
    return WithEngine([&](auto& engine, Terminal& terminal) {
      return command(*operations::ThroughSwarm(engine, terminal), terminal);
    });
  }
  auto token = clients::ReadSecretFile(config->rebalance_token_file);
  if (!token) {
    return Fail({token.error().message +
                 "; mend SWARMCTL_REBALANCE_TOKEN_FILE, or name a manager with -H"});
  }
  Terminal terminal(as_json);
  return command(*operations::ThroughToken(config->listen, std::move(*token)), terminal);
}

void ComplainOfUnknownVariables(const Environment& environment) {
  for (const auto& [name, nearest] : operations::UnknownVariables(environment)) {
    Complain(fmt::format("unknown variable {}; the nearest is {}", name, nearest));
  }
}

}  // namespace swarmctl::cmd
