#pragma once

#include <map>
#include <set>
#include <string>

#include "test/support/swarm/scheduler.hpp"
#include "test/support/swarm/updater.hpp"

namespace swarmctl::test {

// All that Swarm's leader does, and all that it forgets in a failover. As in SwarmKit, a service's
// slots are counted only when the service is written, and constraints are enforced only when a
// node is.
class SimOrchestrator {
 public:
  explicit SimOrchestrator(Cluster& cluster);

  void Notice(const Change& change);

 private:
  WakeService Waker();
  void TickSoon();
  void Tick();
  void ReconcileReplicated(SimService& service);
  void ReconcileGlobal(SimService& service);
  void Update(SimService& service, std::vector<SimSlot> slots);
  SimSlot Updatable(const SimService& service, SimSlot slot) const;
  void EnforceConstraints(const SimNode& node);
  void AttachNetworks();
  void Reap();

  Cluster& cluster_;
  SimRestarts restarts_;
  SimScheduler scheduler_;
  std::map<std::string, SimUpdater> updaters_;
  std::set<std::string> written_nodes_;
  std::set<std::string> written_services_;
  std::set<std::string> stirred_services_;
  bool tick_due_ = false;
  bool reap_due_ = false;
  Scope scope_;
};

}  // namespace swarmctl::test
