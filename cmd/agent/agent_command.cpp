#include <fmt/core.h>
#include <csignal>
#include <thread>

#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/agent.hpp"
#include "operations/config/agent_config.hpp"

namespace swarmctl::cmd {
namespace {

int PrintOnce(const operations::AgentConfig& config, const clients::KernelCounters& first,
              const Invocation& call) {
  const auto began = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(operations::kFirstReadingAfter);
  const auto second = ReadKernelCounters(config.kernel);
  if (!second) return Fail(second.error());
  const auto report = UseBetween(first, *second, std::chrono::steady_clock::now() - began);
  const auto fields = [](const state::Use& use) {
    return json::object{{"memory_bytes", std::llround(use.memory_bytes)}, {"cpus", use.cpus}};
  };
  const auto row = [](std::string_view name, const state::Use& use) {
    return Row{name, Cell(BytesText(use.memory_bytes)), Cell(fmt::format("{:.2f}", use.cpus))};
  };
  json::object containers;
  std::vector<Row> rows{row("the node", report.node)};
  for (const auto& [id, use] : report.containers) {
    containers[fmt::format("{:012x}", id)] = fields(use);
    rows.push_back(row(fmt::format("{:012x}", id), use));
  }
  if (call.as_json) {
    PrintJson({{"node", fields(report.node)}, {"containers", std::move(containers)}});
  } else {
    Print(Table(ChooseStyle(call.environment), {"CONTAINER", "MEMORY", "CPUS"}, rows));
  }
  return kExitSuccess;
}

}  // namespace

int RunAgent(const Invocation& call, bool once) {
  auto config = operations::ParseAgentConfig(call.environment);
  if (!config) return Fail(config.error(), kExitUsage);
  if (!once && config->managers.empty())
    return Fail({"SWARMCTL_MANAGERS must name at least one manager"}, kExitUsage);
  auto first = ReadKernelCounters(config->kernel);
  if (!first) return Fail(first.error());
  if (once) return PrintOnce(*config, *first, call);
  std::signal(SIGPIPE, SIG_IGN);
  operations::ReportUsage(std::move(*config), std::move(*first), SWARMCTL_VERSION);
  return kExitSuccess;
}

}  // namespace swarmctl::cmd
