#pragma once

#include <map>
#include <optional>

#include "clients/blocking_engine.hpp"
#include "clients/docker_host.hpp"
#include "compose/convert.hpp"
#include "stack/live/cluster.hpp"

namespace swarmctl::stack {

using clients::BlockingEngine;

inline constexpr int kMostTries = 5;

// The Engine has not refused the request for what it asks, so another try may go better. If it was
// a write, it may even have been made.
inline bool MayPass(const Error& error) {
  return error.kind != ErrorKind::kInvalid && error.kind != ErrorKind::kNotFound &&
         !clients::LostRace(error);
}

// For a call that does no harm if it is made twice. It heeds no deadline, since a run tidies up
// after its own.
template <class Call>
auto Retry(BlockingEngine& engine, const Call& call) {
  auto result = call();
  for (int tries = 1; !result && MayPass(result.error()) && tries < kMostTries; ++tries) {
    engine.Pause();
    result = call();
  }
  return result;
}

inline Result<json::value> CallWithRetries(BlockingEngine& engine,
                                           const clients::EngineCall& call) {
  return Retry(engine, [&] { return engine.Call(call); });
}

// Those of one stack, or with no name all of them.
Result<LiveByName> List(BlockingEngine& engine, Kind kind, std::string_view stack = {});
Result<StackTasks> ReadTasks(BlockingEngine& engine, std::string_view stack);
// In a large cluster, most of a read goes to the services of other stacks.
enum class Reach { kAllServices, kOwnServices };
Result<Cluster> ReadCluster(BlockingEngine& engine, std::string_view stack,
                            Reach reach = Reach::kAllServices);

// What the manager has said of each image, so that each is asked for once.
using KnownImages = std::map<std::string, std::optional<state::ImageFacts>>;
// With all that planning this stack needs.
Result<Cluster> ReadClusterFor(BlockingEngine& engine, const compose::UnresolvedStack& stack,
                               KnownImages& images);

}  // namespace swarmctl::stack
