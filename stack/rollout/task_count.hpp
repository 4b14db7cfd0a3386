#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "stack/live/cluster.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {

// A service's slots, each judged by its newest task. A global service has a slot on each node.
struct TaskCount {
  bool job = false;
  std::int64_t wanted = 0;
  std::int64_t running = 0;
  std::int64_t completed = 0;  // Ran to a clean end, as it is meant to.
  std::int64_t unsettled = 0;  // Still starting, or still holding a task of an earlier spec.
  std::int64_t starting = 0;   // Those of them whose newest task is of the present spec.
  std::int64_t old = 0;        // Those of them where a task of an earlier spec still serves.
  std::int64_t marked = 0;     // Those of them where a task of this spec serves beside another.
  std::int64_t working = 0;    // Of a job: those of them whose task has started.
  std::string waiting_for;     // What one starting task is doing.
  std::map<std::string, WallTime> running_since;  // By task ID, and by the clock of its node.

  struct Failure {
    std::string task;
    std::string error;
    Duration ran_for{};
    bool repeated = false;  // The task before it failed too.
  };
  std::optional<Failure> gave_up;            // A task that Swarm will not start again.
  std::optional<Failure> retrying;           // One whose successor does not run yet.
  bool delayed = false;                      // That successor waits out the restart delay.
  std::map<std::string, Failure> restarted;  // By the ID of the successor, which runs.

  bool Enough() const { return running + completed >= wanted && unsettled == 0; }
};

// With `must_complete`, a clean end counts even if Swarm starts the task again at once.
TaskCount CountTasks(const Live& service, const StackTasks& stack_tasks,
                     bool must_complete = false);

// A global service or job that no node suits. Swarm sees nothing wrong in that.
bool RunsNowhere(const Live& service, const TaskCount& count);

// A job, or a task that `must_complete`, is on its first try and has yet to end.
bool IsMidRun(const Live& service, const StackTasks& stack_tasks, bool must_complete);

// As "2/3 running (starting)".
std::string Describe(const TaskCount& count);

// How long its owner asked for a new task to be watched.
Duration MonitorOf(JsonView policy);

Duration RestartDelayOf(JsonView spec);

// Why the task counts as failed, if it does. A server that ends with status 0 has failed too.
std::optional<std::string> FailureOf(const state::Task& task, JsonView spec, bool must_complete);

// The slot's number, or for a global service its node.
std::string SlotOf(const state::Task& task, JsonView spec);

}  // namespace swarmctl::stack
