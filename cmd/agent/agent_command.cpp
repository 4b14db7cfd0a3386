#include <fmt/core.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <thread>

#include "clients/curl_transport.hpp"
#include "clients/secret_file.hpp"
#include "clients/usage_sender.hpp"
#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/config/agent_config.hpp"
#include "planning/balance/smoothing.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::cmd {
namespace {

// CPU use is a difference between two readings.
constexpr Duration kFirstReadingAfter = std::chrono::seconds(1);

class Agent {
 public:
  Agent(AgentConfig config, clients::KernelCounters first)
      : config_(std::move(config)), before_(std::move(first)) {}

  void Run() {
    bool signalled = false;
    boost::asio::signal_set signals(loop_.Context(), SIGTERM, SIGINT);
    signals.async_wait([&](const boost::system::error_code&, int) { signalled = true; });
    log_.Info("starting",
              {{"version", SWARMCTL_VERSION}, {"containers", before_.containers.size()}});
    loop_.After(kFirstReadingAfter, scope_.Token(), [this] { Report(); });
    loop_.RunUntil([&] { return signalled; });
  }

 private:
  void Report() {
    auto counters = ReadKernelCounters(config_.kernel);
    if (!counters) return Reported(counters.error());
    const auto now = loop_.Now();
    const auto report =
        smoother_.Add(UseBetween(before_, *counters, now - std::exchange(read_at_, now)), now);
    before_ = std::move(*counters);
    const auto token = clients::ReadSecretFile(config_.token_file);
    if (!token) return Reported(token.error());
    sender_.Send(EncodeReport(report), *token, scope_.Token(),
                 std::bind_front(&Agent::Reported, this));
  }

  // Only a change is logged, or every node would write a line every few seconds.
  void Reported(const Result<void>& outcome) {
    if (std::exchange(working_, outcome.has_value()) != outcome.has_value())
      outcome ? log_.Info("reporting")
              : log_.Warn("cannot report; will keep trying", {{"error", outcome.error().message}});
    loop_.After(config_.interval, scope_.Token(), [this] { Report(); });
  }

  AgentConfig config_;
  telemetry::Log log_ = telemetry::Log(telemetry::StdoutSink(telemetry::Level::kInfo)).For("agent");
  clients::AsioLoop loop_;
  clients::CurlTransport transport_{loop_,
                                    {}};  // The leader goes by the source address, so no proxy.
  clients::UsageSender sender_{transport_, config_.managers, config_.port};
  clients::KernelCounters before_;
  Time read_at_ = loop_.Now();
  planning::Smoother smoother_;
  std::optional<bool> working_;
  Scope scope_;
};

int PrintOnce(const AgentConfig& config, const clients::KernelCounters& first,
              const Invocation& call) {
  const auto began = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(kFirstReadingAfter);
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
  auto config = ParseAgentConfig(call.environment);
  if (!config) return Fail(config.error(), kExitUsage);
  if (!once && config->managers.empty())
    return Fail({"SWARMCTL_MANAGERS must name at least one manager"}, kExitUsage);
  auto first = ReadKernelCounters(config->kernel);
  if (!first) return Fail(first.error());
  if (once) return PrintOnce(*config, *first, call);
  std::signal(SIGPIPE, SIG_IGN);
  Agent(std::move(*config), std::move(*first)).Run();
  return kExitSuccess;
}

}  // namespace swarmctl::cmd
