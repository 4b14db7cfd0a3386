#pragma once

#include "base/json.hpp"

namespace swarmctl::state {

// How a proxy finds a service's tasks.
enum class Routing {
  kSwarm,  // By the virtual IP or DNS, which Swarm updates at once. Or there is no proxy.
  // Traefik lists the tasks' addresses from time to time, so it sends to one that has gone.
  kTaskAddresses,
  kTaskAddressesWithRetry,
};

// From a service's labels.
Routing DecodeRouting(JsonView labels);

}  // namespace swarmctl::state
