#pragma once

#include <map>
#include <string>

#include "state/store.hpp"

namespace swarmctl::planning {

// Any write to a service can make Swarm delete a task whose container is still stopping. A move
// notices that for its own service, but not if there is no move, if the service is removed, or if
// its reads hang. So a drain also compares its own readings of the node.
class VanishingTasks {
 public:
  // The services, by name, that have lost such a task since the last reading, and how long its
  // container may yet take.
  std::map<std::string, Duration> Observe(const state::Tasks& on_node, const state::Store& store,
                                          bool set_to_drain);

 private:
  struct Started {
    state::ServiceId service;
    std::string name;
    Duration stop_time{};
    state::Version first_version = 0;  // Of its service.
    bool moving = false;
    bool retired = false;  // Swarm deletes such a task as soon as it has stopped, which is fine.
  };

  std::map<state::TaskId, Started> started_;
};

}  // namespace swarmctl::planning
