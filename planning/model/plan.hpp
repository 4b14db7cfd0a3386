#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "planning/model/skip.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// Percent of memory in use, for each active worker that has a figure.
using MemoryUse = std::map<state::NodeId, double>;

using ServiceOnNode = std::pair<state::ServiceId, state::NodeId>;

// Temporary placement edits that keep Swarm from putting a new task where it does not help.
struct Steering {
  std::vector<state::NodeId> excluded;
  bool ignore_spread = false;

  bool operator==(const Steering&) const = default;
  bool Empty() const { return excluded.empty() && !ignore_spread; }
};

enum class MoveReason {
  kTaskCount,
  kReservedMemory,
  kMemoryUse,
  kSpread,
  kDrain,
  kForceUpdate,
  kByHand
};
std::string_view Name(MoveReason reason);

// One task.
struct Move {
  state::ServiceId service;
  state::NodeId from;
  state::NodeId to;  // Empty if no node has room, which only a drain accepts.
  MoveReason reason = MoveReason::kTaskCount;
  bool stop_first = false;
  Steering steering;
  std::vector<state::NodeId> candidates;  // The scheduler's tie, `to` first; eight at most.
  int on_source = 0;                      // The service's tasks on `from` before the move.
  double bytes = 0;                       // The task's estimated memory, under a memory signal.

  bool operator==(const Move&) const = default;
};

struct NodeChange {
  state::NodeId node;
  std::int64_t before = 0;  // Tasks of replicated services.
  std::int64_t after = 0;
  std::optional<double> memory_before;
  std::optional<double> memory_after;

  bool operator==(const NodeChange&) const = default;
};

struct Plan {
  std::vector<Move> moves;  // In order: each assumes that those before it have landed.
  std::vector<Skip> skipped;
  std::vector<NodeChange> nodes;
  // Places from which a task would have to move again. Later plans of the pass avoid them too.
  std::set<ServiceOnNode> dead_ends;
  // A service that stays could even out the nodes, but a rule or a lack of room keeps it.
  bool blocked = false;

  bool operator==(const Plan&) const = default;
};

}  // namespace swarmctl::planning
