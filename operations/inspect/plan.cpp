#include "operations/inspect/plan.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "operations/config/cluster_clients.hpp"

namespace swarmctl::operations {
namespace {

using Samples = std::vector<clients::MemorySample>;

class KnownMemory final : public clients::MemorySource {
 public:
  KnownMemory(Loop& loop, Result<Samples> samples) : loop_(loop), samples_(std::move(samples)) {}

  void Fetch(std::stop_token stop, Callback<Samples> then) override {
    loop_.After({}, std::move(stop), [this, then = std::move(then)] { then(samples_); });
  }

 private:
  Loop& loop_;
  Result<Samples> samples_;
};

// The leader's own figures, since its memory source may be out of an operator's reach.
Samples PublishedSamples(const reconcilers::Status& status, WallTime now) {
  Samples samples;
  for (const auto& node : status.nodes) {
    if (node.memory_percent) samples.push_back({node.id, *node.memory_percent, now});
  }
  return samples;
}

Result<Samples> FetchSamples(const ClusterConfig& config) {
  clients::AsioLoop loop;
  const ClusterClients clients(loop, config, telemetry::Log([](const telemetry::LogLine& line) {
                                 fmt::print(stderr, "swarmctl: {} {}\n", line.message,
                                            ToJsonText(line.fields));
                               }));
  return loop.Await<Samples>([&](auto stop, auto then) { clients.memory->Fetch(stop, then); });
}

}  // namespace

Result<reconcilers::Preview> ReadPlan(BlockingEngine& engine, const Environment& environment,
                                      reconcilers::DrainToPreview drain) {
  const auto leader = ReadLeadersRecord(engine);
  auto config = leader ? WithLeadersSettings(*leader, environment) : leader.error();
  if (!config) return config.error();
  auto& loop = engine.EventLoop();
  auto& settings = config->settings;
  std::optional<KnownMemory> memory;
  const JsonView published(leader->settings);
  const auto phase = ParseInteger(published["REBALANCE_PHASE"].Text()).value_or(1);
  if ((phase == 2 || phase == 3) && Variables(environment).Text("REBALANCE_PHASE").empty()) {
    settings.phase = static_cast<planning::Phase>(phase);
    settings.agent_is_signal = published["signal"].Text() == "agent";
    if (!settings.agent_is_signal)
      memory.emplace(loop, PublishedSamples(leader->status, loop.WallNow()));
  } else if (drain.nodes.empty() && !std::holds_alternative<std::monostate>(config->memory)) {
    memory.emplace(loop, FetchSamples(*config));
  }
  return loop.Await<reconcilers::Preview>([&](auto stop, auto then) {
    reconcilers::ReadPreview(loop, engine.Async(), memory ? &*memory : nullptr, settings,
                             std::move(drain), stop, then);
  });
}

}  // namespace swarmctl::operations
