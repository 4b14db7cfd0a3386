#pragma once

#include "base/json.hpp"

namespace swarmctl::state {

// How a proxy finds a service's tasks.
enum class Routing {
  kSwarm,  // By the virtual IP or DNS, which Swarm updates at once. Or there is no proxy.
  // Traefik lists the tasks' addresses from time to time, so it sends to one that has gone.
  kTaskAddresses,
  // The same, but Traefik retries, and its own health check soon drops such an address. A retry
  // alone is not enough: every attempt can go to that address again.
  kTaskAddressesWithRetry,
};

// From a service's labels.
Routing DecodeRouting(JsonView labels);

}  // namespace swarmctl::state
