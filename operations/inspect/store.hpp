#pragma once

#include "clients/blocking_engine.hpp"
#include "informers/image_cache.hpp"
#include "state/store.hpp"

namespace swarmctl::operations {

// Every node, service and task, and where local data is. The rules for data are the leader's,
// unless `rules` is given. A caller that reads again and again gives the same `images` each time.
Result<std::shared_ptr<state::Store>> ReadStore(
    clients::BlockingEngine& engine, std::optional<state::DataRules> rules = std::nullopt,
    const std::shared_ptr<informers::ImageCache>& images = nullptr);

// A store with no services.
Result<state::Store> ReadNodesOnly(clients::BlockingEngine& engine);

// By hostname or ID.
Result<const state::Node*> NodeNamed(const state::Store& store, const std::string& name);

}  // namespace swarmctl::operations
