#pragma once

#include <memory>

#include "clients/curl_transport.hpp"
#include "clients/engine.hpp"
#include "operations/config/config.hpp"

namespace swarmctl::operations {

// The ways out of the process, for the controller and for `plan`.
struct ClusterClients {
  ClusterClients(clients::AsioLoop& loop, const ClusterConfig& config, const telemetry::Log& log,
                 clients::Engine::Observer observe = {});

  clients::CurlTransport docker;
  clients::CurlTransport web;       // Through the environment's proxy, if it names one.
  clients::CurlTransport metadata;  // Never through a proxy.
  clients::Engine engine;
  std::unique_ptr<clients::MemorySource> memory;  // Null in phase 1.
};

}  // namespace swarmctl::operations
