#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "test/support/swarm/cluster.hpp"

namespace swarmctl::test {

// Asks for another look at a service, this much later.
using WakeService = std::function<void(const std::string& id, Duration after)>;

// Replaces tasks that died or lost their node, and holds each new task at `ready` until its turn.
class SimRestarts {
 public:
  SimRestarts(Cluster& cluster, WakeService wake) : cluster_(cluster), wake_(std::move(wake)) {}

  void Step(SimService& service);

  // Starts `task` after `delay`, and once the task `old` has stopped or has had a minute to.
  void StartLater(const SimService& service, std::int64_t task, Duration delay, std::int64_t old);
  bool Holds(std::int64_t task) const { return holds_.contains(task); }
  bool WouldRestart(const SimService& service, const SimTask& task) const;

 private:
  struct Hold {
    std::string service;
    Time earliest;
    Time latest;
    std::int64_t old;
  };

  bool Released(SimService& service, const Hold& hold) const;
  void Restart(SimService& service, SimTask& task, const SimNode* node);

  Cluster& cluster_;
  WakeService wake_;
  std::map<std::int64_t, Hold> holds_;
  // By service, slot and spec version.
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, std::int64_t> attempts_;
};

}  // namespace swarmctl::test
