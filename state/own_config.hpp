#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/time.hpp"
#include "state/ids.hpp"

namespace swarmctl::state {

inline constexpr std::string_view kStatusConfig = "swarmctl-status";
inline constexpr std::string_view kRoundConfig = "swarmctl-round";
inline constexpr std::string_view kPacingConfig = "swarmctl-pacing";
inline constexpr std::string_view kUsageConfig = "swarmctl-usage";
inline constexpr std::string_view kDataConfig = "swarmctl-data";
inline constexpr std::string_view kEventsConfigPrefix = "swarmctl-events-";
inline constexpr std::string_view kRequestConfigPrefix = "swarmctl-request-";
inline constexpr std::string_view kRevisionConfigPrefix = "swarmctl-revision-";

// A Swarm config that carries one record of ours. The record is in a label, because Swarm lets a
// config's labels change and not its data.
struct OwnConfig {
  std::string name;
  Version version = 0;  // Zero if there is no such config.
  WallTime created;     // These two are by the clock of the manager that led at the time.
  WallTime updated;
  json::object record;
  // Why it must be left alone: it is a stack's, or its label is missing, corrupt or too new.
  std::string unreadable;

  bool Exists() const { return version != 0; }
};

OwnConfig DecodeOwnConfig(JsonView config, std::string_view label);

}  // namespace swarmctl::state
