#pragma once

#include <map>
#include <set>

#include "state/store.hpp"

namespace swarmctl::reconcilers {

// What only successive readings of a service show about its tasks.
class TaskWatch {
 public:
  // Returns the nodes on which a write has made Swarm forget a task that was still stopping.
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
  std::map<state::TaskId, Time> up_since_;
  std::map<state::TaskId, Started> started_;
};

}  // namespace swarmctl::reconcilers
