#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/local_data.hpp"
#include "state/move_record.hpp"
#include "state/resources.hpp"

namespace swarmctl::state {

enum class Mode { kReplicated, kGlobal, kJob };
enum class Rollout { kNone, kRunning, kPaused, kRolledBack };

struct Platform {
  std::string os;
  std::string architecture;

  auto operator<=>(const Platform&) const = default;
};

// What decides whether a node can take a task at all, whatever else it runs.
struct NodeNeeds {
  std::vector<std::string> constraints;
  std::vector<Platform> platforms;
  std::vector<std::string> plugins;  // As "Volume/nfs" or "Log/gelf".

  auto operator<=>(const NodeNeeds&) const = default;
};

// The fields that decisions use, as the owner wrote them: without the edits of a move.
struct Service {
  ServiceId id;
  Version version = 0;
  std::string name;
  Mode mode = Mode::kReplicated;
  std::int64_t replicas = 0;
  std::int64_t force_update = 0;
  Rollout rollout = Rollout::kNone;  // As Swarm reports it, so a mark of ours shows here too.
  std::string rollout_message;

  NodeNeeds needs;
  std::vector<std::string> spread;  // Label names, the outermost first.
  std::optional<std::int64_t> most_per_node;
  Resources reservation;
  std::vector<std::string> host_ports;  // As "80/tcp".

  std::string local_data;  // Names a mount that ties it to its node; empty if there is none.
  bool uses_slot = false;
  bool starts_first = false;
  bool restarts = true;
  std::optional<bool> rebalance_label;
  std::optional<bool> overlap_label;

  std::optional<OpenMove> move;
  bool rollback_holds_move = false;
  std::string unreadable;  // Why its move label cannot be read. Such a service is never written.
};

Result<Service> DecodeService(JsonView service);

}  // namespace swarmctl::state
