#include "operations/config/cluster_clients.hpp"

namespace swarmctl::operations {

ClusterClients::ClusterClients(clients::AsioLoop& loop, const ClusterConfig& config,
                               const telemetry::Log& log, clients::Engine::Observer observe)
    : docker(loop, config.docker.connection),
      web(loop, {.use_proxy = true}),
      metadata(loop, {}),
      engine(loop, docker, config.docker.base_url, std::move(observe)) {
  if (const auto* google = std::get_if<clients::CloudMonitoringOptions>(&config.memory)) {
    memory = std::make_unique<clients::CloudMonitoringSource>(loop, web, metadata,
                                                              log.For("memory"), *google);
  } else if (const auto* prometheus = std::get_if<clients::PrometheusOptions>(&config.memory)) {
    memory = std::make_unique<clients::PrometheusSource>(loop, web, *prometheus);
  }
}

}  // namespace swarmctl::operations
