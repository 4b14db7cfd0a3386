#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "test/support/swarm/restarts.hpp"

namespace swarmctl::test {

// A slot's tasks as they were when the service was reconciled. Swarm's updater works from such
// copies, however old they have become.
using SimSlot = std::vector<SimTask>;

// One rollout of one revision. Destroying it cancels it, and leaves its tasks as they are.
class SimUpdater {
 public:
  SimUpdater(Cluster& cluster, SimRestarts& restarts, WakeService wake, SimService& service,
             std::vector<SimSlot> slots);

  const Revision& Target() const { return *target_; }
  // False once it has ended.
  bool Step(SimService& service);

 private:
  struct Worker {
    SimSlot slot;
    std::int64_t awaited = 0;  // The task that it waits for; zero if none.
    bool made_it = false;      // It waits for that task to run, not merely to be started.
    Time rests_until;
  };

  bool IsDirty(const SimService& service, const SimTask& task);
  bool Advance(SimService& service, Worker& worker);
  void Begin(SimService& service, Worker& worker);
  std::int64_t ShutDown(SimService& service, const SimSlot& slot, std::int64_t except);
  void CountFailures(SimService& service);
  void SetStatus(SimService& service, std::string state, std::string message);
  void Complete(SimService& service);

  Cluster& cluster_;
  SimRestarts& restarts_;
  WakeService wake_;
  RevisionPtr target_;
  bool rolling_back_;
  UpdatePolicy policy_;
  std::deque<SimSlot> queue_;
  std::size_t dirty_ = 0;
  std::vector<Worker> workers_;
  std::map<std::int64_t, std::optional<Time>> watched_;  // Its tasks, and since when each runs.
  double failures_ = 0;
  bool stopped_ = false;
  std::optional<Time> monitors_until_;
};

}  // namespace swarmctl::test
