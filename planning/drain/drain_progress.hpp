#pragma once

#include <map>
#include <vector>

#include "planning/drain/drain_plan.hpp"
#include "planning/model/harm.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// A service that a drain is not done with.
struct Remaining {
  std::string service;
  std::string reason;
};

// A service that waits for the node, with its data.
struct Kept {
  std::string service;
  std::string data;
};

// Every service that cannot run until the node is back, because its data is there. It need not
// have a task just now.
std::vector<Kept> KeptFor(const state::Store& store, const state::NodeId& node,
                          const state::DataRequest& request);

// Adds the services among `on_node` that the record does not have yet.
void RecordServicesOnNode(const state::Store& store, const state::Tasks& on_node,
                          state::DrainRecord& record);

// For a node that was set to drain before this request: adds the services whose tasks it stopped
// and that still lack them, so that asking again does not turn a failure into a success.
void RecordServicesNotReplaced(const state::Store& store, const state::NodeId& node,
                               const state::Tasks& on_node, state::DrainRecord& record);

struct DrainProgress {
  std::map<state::ServiceId, std::int64_t> on_node;  // Tasks that have not stopped; jobs aside.
  std::vector<state::ServiceId> unreplaced;  // Those of them that are short of tasks elsewhere.
  std::vector<std::string> rollouts;  // Those of them, by name, that a running rollout holds up.
  std::vector<Remaining> remaining;
  std::vector<Harm> data_left;
  std::set<std::string> jobs;  // Those that still run on the node.
  // Services that have left, and serve from fewer tasks than before. With each, why its replacement
  // has failed, or nothing if that may only need time.
  std::map<state::ServiceId, std::string> lost;
  std::int64_t moved = 0;
  // The node is empty, and each replacement that is missing has failed or will never come.
  bool stuck = false;
};

// Only failures after version `since` count against a replacement. `up_for` is how long each task
// has been seen ready.
DrainProgress AssessDrain(const state::Store& store, const state::NodeId& node,
                          const state::Tasks& on_node, const state::DrainRecord& record,
                          state::Version since, const std::map<state::TaskId, Duration>& up_for);

// The time that a task with local data may yet need to exit; zero if none is stopping on the node.
// Until it has, the node must take no task: Swarm waits only a minute before it starts the next,
// and then two would write to one volume.
Duration WriterMayStopFor(const state::Store& store, const state::Tasks& on_node);

// On a node that is left paused, nothing stops the tasks that no move has taken away. They stop
// when the node restarts, so the drain does not wait for them.
void ExcuseWhatStays(const state::Store& store, const std::map<state::ServiceId, DrainStep>& steps,
                     DrainProgress& progress);

}  // namespace swarmctl::planning
