#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"

namespace swarmctl::cmd {

// Which events `swarmctl events` shows. What is not set lets all through.
struct EventFilter {
  std::optional<Duration> since;
  std::string service;
  std::string node;  // A hostname or an ID. A move from or to the node counts.

  bool Admits(JsonView event, WallTime started) const;
};

}  // namespace swarmctl::cmd
