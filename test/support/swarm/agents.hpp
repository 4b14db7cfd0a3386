#pragma once

#include <functional>
#include <map>

#include "test/support/swarm/cluster.hpp"

namespace swarmctl::test {

// How one task's container behaves.
struct Conduct {
  enum class Fate {
    kRuns,
    kRejected,   // Its image is missing.
    kUnhealthy,  // It fails when it should have turned healthy.
    kHangs,      // It stays `starting`.
  };

  Fate fate = Fate::kRuns;
  Duration start = std::chrono::seconds(3);
  Duration stop = std::chrono::milliseconds(300);
};

// Asked once for each task, when it reaches its node.
using ChooseConduct = std::function<Conduct(const SimService&, const SimTask&)>;

// The nodes' side: moves each assigned task towards its desired state.
class SimAgents {
 public:
  explicit SimAgents(Cluster& cluster) : cluster_(cluster) {}

  void Notice(const Change& change);
  // Sends the reports that could not be sent while a node was dead or there was no leader.
  void Resume();
  // Every container on the node has died.
  void LoseContainers(const std::string& node);

  ChooseConduct conduct = [](const SimService&, const SimTask&) { return Conduct(); };

 private:
  struct Container {
    Conduct conduct;
    bool dead = false;
    TaskState next = TaskState::kNew;  // The report that is on its way.
    Scope report;
  };

  void Drive(const SimService& service, const SimTask& task);

  Cluster& cluster_;
  std::map<std::int64_t, Container> containers_;
};

}  // namespace swarmctl::test
