#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/time.hpp"
#include "stack/live/cluster.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {

// Swarm's updater waits for each new task with no deadline, so a rollout can stay open for ever.
// This is why one has stopped.
struct Stall {
  enum Cause {
    kOwnTasks,    // A task waits for a place that the service's own tasks will not give up.
    kNoRoom,      // A task waits for a place that a new node or another service may yet give.
    kNodeDown,    // Old tasks are left, while a new one is on a node that may come back.
    kLeftBehind,  // Old tasks are left, and nothing explains why.
    kNothingLeft  // Every task is of the present spec.
  };

  Cause cause = kNothingLeft;
  std::string text;  // The task, and the way out.
};

// Notices that none of a service's tasks has changed for longer than its own policy would explain.
class StallWatch {
 public:
  std::optional<Stall> Observe(const Live& service, const StackTasks& stack_tasks, Time now);

 private:
  using Picture = std::vector<std::tuple<std::string, state::TaskState, state::TaskState>>;

  Picture picture_;  // Each task's ID, desired state and state.
  std::optional<Time> last_look_;
  Duration still_for_{};
};

}  // namespace swarmctl::stack
