#pragma once

#include <set>

#include "planning/model/plan.hpp"

// Learning where local data is from the tasks that Swarm shows.
namespace swarmctl::planning {

// `known`, with all that the store's tasks add to it. `released` names the services that a drain
// has told to move off a node.
state::DataMap ObserveData(const state::DataMap& known, const state::Store& store,
                           const std::set<ServiceOnNode>& released = {});

// For a command: adds to the store's record what the leader has not written yet, if there is one.
void CatchUpOnData(state::Store& store);

// What may be stored of `observed`. Spare copies give way first, and then whatever `stored` lacks,
// so a copy that matters is never dropped once it has been stored.
state::DataMap WithinBound(state::DataMap observed, const state::DataMap& stored,
                           std::size_t most_bytes = state::DataMap::kMostBytes);

// A task that ended before it started has a container too, and cannot be told from one that ran.
bool MayHaveWritten(const state::Task& task);

// A global service that is free to run on many nodes, whose volumes are each node's own. They are
// not recorded, since each node that joins would cost a write.
bool IsAgent(const state::Service& service, const state::Store& store);

}  // namespace swarmctl::planning
