#pragma once

#include <map>
#include <optional>
#include <set>

#include "stack/live/cluster.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {

// A new leader rewrites the networks of every task. That ends a node's wait for a starting task's
// health check, so Swarm calls the task running too early, and never adds it to DNS or to the load
// balancer. Only a watcher can tell such a task from one that ran before the failover.
class FailoverWatch {
 public:
  // Tasks that run before the rollout are not its own, and are never blamed.
  void TrustRunning(const Live& service, const StackTasks& stack_tasks);

  // A running task whose start a failover may have interrupted.
  std::optional<state::TaskId> Observe(const Live& service, const StackTasks& stack_tasks);

 private:
  std::set<state::TaskId> trusted_;
  // A task that was still without a node starts with these networks, so they cannot interrupt it.
  std::map<state::TaskId, state::Version> unplaced_at_;
};

// For a task that nobody watched: the leader changed so soon after its creation that it may still
// have been starting.
bool MetFailoverEarly(const StackTask& task, const Live& service);

}  // namespace swarmctl::stack
