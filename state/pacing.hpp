#pragma once

#include <map>
#include <optional>
#include <vector>

#include "state/own_config.hpp"

namespace swarmctl::state {

struct PastMove {
  WallTime time;
  ServiceId service;
  NodeId from;
  bool counted = false;  // Against the hourly budget.
  bool one_way = false;  // No automatic pass may send the service back there for a while.

  bool operator==(const PastMove&) const = default;
};

// swarmctl.pacing: what the rules on automatic passes must remember through a failover. Only the
// leader writes it.
struct Pacing {
  bool paused = false;
  std::optional<WallTime> paused_until;     // Not set: until it is resumed.
  std::vector<PastMove> moves;              // The oldest first.
  std::map<NodeId, WallTime> uneven_since;  // The nodes that have too much.

  bool operator==(const Pacing&) const = default;
};

json::object EncodePacing(const Pacing& pacing);
// Empty if the config does not exist. Fails for one that must be left alone.
Result<Pacing> DecodePacing(const OwnConfig& config);

}  // namespace swarmctl::state
