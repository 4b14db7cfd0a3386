#include "operations/config/agent_config.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::operations {
namespace {

// As the worker hook reads it: separated by commas or spaces.
Result<std::vector<std::string>> ParseManagers(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, ',', ' ');
  std::vector<std::string> hosts;
  for (auto host : Split(spaced, ' ')) {
    if (host.empty()) continue;
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const auto in_name = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
    };
    if (host.empty() ||
        (state::CanonicalAddress(host).empty() && !std::ranges::all_of(host, in_name)))
      return Error{Quote(host) +
                   " is not a hostname or an address; the port goes in SWARMCTL_PORT"};
    hosts.emplace_back(host);
  }
  return hosts;
}

// The leader takes a report for stale after a minute.
Result<Duration> ParseAgentInterval(std::string_view text) {
  auto interval = ParseDuration(text);
  if (interval && *interval >= std::chrono::seconds(1) && *interval <= std::chrono::seconds(20))
    return interval;
  return Error{Quote(text) + " is not a duration from 1s to 20s"};
}

}  // namespace

Result<AgentConfig> ParseAgentConfig(const Environment& environment) {
  Variables variables(environment);
  AgentConfig config;
  variables.Read("SWARMCTL_MANAGERS", config.managers, ParseManagers);
  variables.Read("SWARMCTL_PORT", config.port, IntegerBetween(1, 65535));
  variables.Read("SWARMCTL_DRAIN_TOKEN_FILE", config.token_file);
  variables.Read("SWARMCTL_AGENT_INTERVAL", config.interval, ParseAgentInterval);
  variables.Read("SWARMCTL_AGENT_CGROUP_PARENT", config.kernel.parent);
  if (const auto root = variables.Text("SWARMCTL_AGENT_CGROUP_ROOT"); !root.empty())
    config.kernel.cgroups = root;
  return variables.Finish(std::move(config));
}

}  // namespace swarmctl::operations
