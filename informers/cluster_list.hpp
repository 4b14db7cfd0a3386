#pragma once

#include <memory>

#include "clients/engine.hpp"
#include "informers/image_cache.hpp"
#include "state/store.hpp"

namespace swarmctl::informers {

// Lists nodes, services and tasks, in that order, reads what their images declare, and indexes them
// on the pool. Workloads that are as in `known` are shared with it. A caller that lists again and
// again gives the same `images` each time.
void ListCluster(Loop& loop, clients::Engine& engine, std::stop_token stop,
                 Callback<std::shared_ptr<state::Store>> then, state::DataRules rules,
                 state::Snapshot known = {}, std::shared_ptr<ImageCache> images = nullptr);

// For a command: the same under the rules that the leader has published, unless `rules` is given,
// and with the stored record of where data is. planning::CatchUpOnData brings that up to date.
void ListClusterAndData(Loop& loop, clients::Engine& engine, std::stop_token stop,
                        Callback<std::shared_ptr<state::Store>> then,
                        std::optional<state::DataRules> rules = std::nullopt,
                        const std::shared_ptr<ImageCache>& images = nullptr);

}  // namespace swarmctl::informers
