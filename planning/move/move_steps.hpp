#pragma once

#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "planning/model/plan.hpp"

// The state machine of one move; docs/internals/moves.md has each step. It decides from what Swarm
// shows and from the record in the spec, so a new leader picks a move up at any step.
namespace swarmctl::planning {

struct MoveFacts {
  const state::Workload& workload;
  const state::Store& store;
  Duration unchanged_for{};  // Since we first saw this version of the service.
  bool late = false;         // The move has outlasted REBALANCE_MOVE_TIMEOUT.
  bool cancelled = false;
  // What this process meant to do after the probe. A later leader does not know, and gives up.
  std::optional<Steering> intent;
  std::set<state::NodeId> leaving;  // Paused for a drain that moves this service.
  std::set<state::NodeId> overdue;  // Those of them that are about to be set to drain.
  bool may_overlap = false;         // In those drains.
};

struct WaitFor {
  Duration delay;
  bool rollout = false;  // The owner's, which may take any time.
};
struct WriteMove {
  state::MoveRecord record;
  std::vector<state::NodeId> pause;  // These must not be active when it is written.
};
// Write the owner's spec, with no label.
struct EndMove {
  std::string abandoned;  // Why, if the tasks did not move.
};
using MoveAction = std::variant<WaitFor, WriteMove, EndMove>;

struct MoveRequest {
  std::vector<state::NodeId> from;
  std::optional<std::int64_t> count;  // All that are there, if not given.
  bool stop_first = false;
  Steering steering;
  WallTime deadline;
};

// The first write of a move, for a service that has a task on those nodes.
WriteMove BeginMove(const state::Workload& workload, const state::Store& store,
                    const MoveRequest& request);

// For a service that has a move open.
MoveAction NextMoveAction(const MoveFacts& facts);

// The replacement is healthy, so all that is left is to mark and stop the old task.
bool IsRetiring(const state::MoveRecord& record);

// The nodes that the record's constraints exclude although the service's tasks still run there. An
// update of such a node while it is active makes Swarm reject all those tasks.
std::vector<state::NodeId> ExcludedSources(const state::MoveRecord& record);

}  // namespace swarmctl::planning
