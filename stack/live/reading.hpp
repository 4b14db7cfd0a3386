#pragma once

#include <map>
#include <optional>

#include "clients/blocking_engine.hpp"
#include "clients/docker_host.hpp"
#include "compose/convert.hpp"
#include "stack/live/cluster.hpp"

namespace swarmctl::stack {

using clients::BlockingEngine;

// Those of one stack, or with no name all of them.
Result<LiveByName> List(BlockingEngine& engine, Kind kind, std::string_view stack = {});
Result<StackTasks> ReadTasks(BlockingEngine& engine, std::string_view stack);
Result<Cluster> ReadCluster(BlockingEngine& engine, std::string_view stack);

// What the manager has said of each image, so that each is asked for once.
using KnownImages = std::map<std::string, std::optional<state::ImageFacts>>;
// With all that planning this stack needs.
Result<Cluster> ReadClusterFor(BlockingEngine& engine, const compose::UnresolvedStack& stack,
                               KnownImages& images);

}  // namespace swarmctl::stack
