#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/time.hpp"
#include "stack/cluster.hpp"
#include "stack/failover.hpp"
#include "stack/fields.hpp"
#include "stack/stall.hpp"

namespace swarmctl::stack {

// A service's slots, each judged by its newest task. A global service has a slot on each node.
struct TaskCount {
  std::int64_t wanted = 0;
  std::int64_t running = 0;
  std::int64_t completed = 0;  // Ran to a clean end, and Swarm will not start it again.
  std::int64_t unsettled = 0;  // Still starting, or still holding a task of an earlier spec.
  std::int64_t starting = 0;   // Those of them whose newest task is of the present spec.
  std::string waiting_for;     // What one such task is doing.
  std::string gave_up;         // The error of a task that Swarm will not start again.
  std::set<std::string> good_tasks;

  bool Enough() const { return running + completed >= wanted && unsettled == 0; }
};

TaskCount CountTasks(const Live& service, const StackTasks& stack_tasks);

struct Verdict {
  // kKept is for a service that was not written, and that waits for its node on purpose.
  enum State { kWaiting, kConverged, kFailed, kKept };

  State state = kWaiting;
  std::string text;
};

// Follows one service until it runs its spec. It judges this rollout only: a pause, a rollback or a
// failed task from before `before` was read does not count.
class RolloutWatch {
 public:
  // `before` is the service as it was before any write; null for a new one.
  RolloutWatch(const Live* before, const StackTasks& stack_tasks, bool written);

  Verdict Observe(const Live& service, const StackTasks& stack_tasks, Time now);

 private:
  void NoteFailures(const Live& service, const StackTasks& stack_tasks);
  bool Steady(const Live& service, const TaskCount& count, Time now);
  std::string WithError(std::string text) const;

  bool written_;
  // Its tasks are new or have failed before, so seeing them run once is not enough.
  bool doubtful_;
  std::optional<std::string> old_rollout_;  // When a rollout that had already ended badly began.
  std::set<std::string> known_failures_;
  std::string error_;  // Of the first task that failed during this rollout.
  std::optional<Fields> task_fields_;
  std::set<std::string> steady_tasks_;
  std::optional<Time> steady_since_;
  StallWatch stall_watch_;
  FailoverWatch failover_watch_;
};

}  // namespace swarmctl::stack
