#include "operations/inspect/plan.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cmd/terminal.hpp"
#include "informers/cluster_list.hpp"
#include "operations/config/cluster_clients.hpp"
#include "operations/leader/published.hpp"
#include "planning/data/observe.hpp"
#include "reconcilers/reports.hpp"

namespace swarmctl::cmd {
namespace {

// The leader's own figures, since its memory source may be out of an operator's reach.
class PublishedMemory final : public clients::MemorySource {
 public:
  PublishedMemory(Loop& loop, JsonView status) : loop_(loop) {
    for (const auto node : status["nodes"].Items()) {
      if (const auto percent = node["memory_percent"])
        samples_.push_back({node["id"].String(), percent.Number(), loop.WallNow()});
    }
  }

  void Fetch(std::stop_token stop, Callback<std::vector<clients::MemorySample>> then) override {
    loop_.After({}, std::move(stop), [this, then = std::move(then)] { then(samples_); });
  }

 private:
  Loop& loop_;
  std::vector<clients::MemorySample> samples_;
};

}  // namespace

Result<json::object> ReadPlan(const clients::DockerHost& host, const Environment& environment,
                              reconcilers::DrainToPreview drain) {
  const auto connection = clients::Connect(host);
  auto& engine = *connection;
  const auto published = ReadLeadersRecord(engine);
  if (!published) return published.error();
  const JsonView leader(*published);
  auto config = ParseClusterConfig(WithSettings(leader["settings"], environment), host);
  if (!config) return config.error();

  clients::AsioLoop loop;
  const telemetry::Log log([](const telemetry::LogLine& line) {
    Complain(fmt::format("{} {}", line.message, ToJsonText(line.fields)));
  });
  ClusterClients clients(loop, *config, log);
  const auto phase = ParseInteger(leader["settings"]["REBALANCE_PHASE"].Text()).value_or(1);
  if ((phase == 2 || phase == 3) && Variables(environment).Text("REBALANCE_PHASE").empty()) {
    config->settings.phase = static_cast<planning::Phase>(phase);
    config->settings.agent_is_signal = leader["settings"]["signal"].Text() == "agent";
    if (!config->settings.agent_is_signal)
      clients.memory = std::make_unique<PublishedMemory>(loop, leader["status"]);
  }
  const auto preview = loop.Await<reconcilers::Preview>([&](auto stop, auto then) {
    reconcilers::ReadPreview(loop, clients.engine, clients.memory.get(), config->settings,
                             std::move(drain), stop, then);
  });
  if (!preview) return preview.error();
  return reconcilers::ToJson(*preview);
}

Result<std::shared_ptr<state::Store>> ReadCluster(const clients::DockerHost& host) {
  clients::AsioLoop loop;
  clients::CurlTransport transport(loop, host.connection);
  clients::Engine engine(loop, transport, host.base_url);
  auto store = loop.Await<std::shared_ptr<state::Store>>(
      [&](auto stop, auto then) { informers::ListClusterAndData(loop, engine, stop, then); });
  if (store) planning::CatchUpOnData(**store);
  return store;
}

}  // namespace swarmctl::cmd
