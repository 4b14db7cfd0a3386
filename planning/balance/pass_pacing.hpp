#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planning/model/plan.hpp"
#include "planning/settings.hpp"

// Workers tend to join just when services are scaling or rolling out, and a join gets one pass. So
// that pass may wait for them.
namespace swarmctl::planning {

// The services that a plan skips for a cause that should pass by itself.
struct BusyServices {
  std::vector<std::string> services;
  bool rolling = false;  // One of them is being updated. The others are degraded.
};
BusyServices FindBusyServices(const std::vector<Skip>& skipped);

struct PassTiming {
  Time started;
  Time now;
  bool another_pass_due = false;
};

// When an automatic pass should plan again; nothing if it should not wait. A rollout ends, so it is
// waited for. A degraded service may stay so, and gets one more look.
std::optional<Time> NextLook(const BusyServices& busy, const PassTiming& timing,
                             const Settings& settings);

}  // namespace swarmctl::planning
