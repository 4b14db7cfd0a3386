#pragma once

#include <memory>

#include "clients/engine.hpp"
#include "state/store.hpp"

namespace swarmctl::informers {

// Lists nodes, services and tasks, in that order, and indexes them on the pool. Workloads that are
// as in `known` are shared with it.
void ListCluster(Loop& loop, clients::Engine& engine, std::stop_token stop,
                 Callback<std::shared_ptr<state::Store>> then, state::Snapshot known = {});

}  // namespace swarmctl::informers
