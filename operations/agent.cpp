#include "operations/agent.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>

#include "clients/asio_loop.hpp"
#include "clients/curl_transport.hpp"
#include "clients/secret_file.hpp"
#include "clients/usage_sender.hpp"
#include "planning/balance/smoothing.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::operations {
namespace {

class Agent {
 public:
  Agent(AgentConfig config, clients::KernelCounters first)
      : config_(std::move(config)), before_(std::move(first)) {}

  void Run(std::string_view version) {
    bool signalled = false;
    boost::asio::signal_set signals(loop_.Context(), SIGTERM, SIGINT);
    signals.async_wait([&](const boost::system::error_code&, int) { signalled = true; });
    log_.Info("starting", {{"version", version}, {"containers", before_.containers.size()}});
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

}  // namespace

void ReportUsage(AgentConfig config, clients::KernelCounters first, std::string_view version) {
  Agent(std::move(config), std::move(first)).Run(version);
}

}  // namespace swarmctl::operations
