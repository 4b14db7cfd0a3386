#pragma once

#include <map>
#include <set>

#include "state/store.hpp"

namespace swarmctl::reconcilers {

// What only successive readings of a service show about its tasks.
class TaskWatch {
 public:
  // Returns the nodes on which a write or an election has made Swarm forget a task that may still
  // be stopping.
  std::set<state::NodeId> Observe(const state::Workload& workload, const state::Store& store,
                                  Time now);

  // By our own clock, since the times in a task are by its node's.
  std::map<state::TaskId, Duration> UpFor(Time now) const;

 private:
  struct Started {
    state::NodeId node;
    bool stopping = false;
  };

  state::Version version_ = 0;
  state::Version network_version_ = 0;  // The newest that any task has had.
  Time sweep_over_;  // A new leader rewrites the networks, and deletes retired tasks just after.
  std::map<state::TaskId, Time> up_since_;
  std::map<state::TaskId, Started> started_;
};

}  // namespace swarmctl::reconcilers
