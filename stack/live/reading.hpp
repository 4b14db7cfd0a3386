#pragma once

#include <string>
#include <vector>

#include "clients/docker_host.hpp"
#include "clients/engine.hpp"
#include "stack/live/cluster.hpp"

namespace swarmctl::compose {
struct UnresolvedStack;
}  // namespace swarmctl::compose

namespace swarmctl::stack {

// The Engine, one blocking call at a time: a command has nothing else to do meanwhile.
class BlockingEngine {
 public:
  explicit BlockingEngine(const clients::DockerHost& host);

  Result<json::value> Call(clients::EngineCall call);
  // Gives the reply's bytes. Unlike Call, it keeps the call's own timeout.
  Result<std::string> CallRaw(clients::EngineCall call);
  Result<json::value> UpdateService(const std::string& id, state::Version version,
                                    json::object spec, clients::Pairs headers);

  // Those of one stack, or with no name all of them.
  Result<LiveByName> List(Kind kind, std::string_view stack = {});
  Result<StackTasks> ReadTasks(std::string_view stack);
  Result<Cluster> ReadCluster(std::string_view stack);
  // With all that planning this stack needs.
  Result<Cluster> ReadClusterFor(const compose::UnresolvedStack& stack);

  // Keeps only what `decode` makes of each object.
  template <class T>
  Result<std::vector<T>> ListDecoded(std::string path, Result<T> (*decode)(JsonView),
                                     clients::Pairs query = {}) {
    const clients::EngineCall call{
        .path = std::move(path), .query = std::move(query), .timeout = kCallTimeout};
    return loop_.Await<std::vector<T>>(
        [&](auto stop, auto then) { engine_.List<T>(call, decode, stop, then); });
  }

  Time Now() const { return loop_.Now(); }
  WallTime WallNow() const { return loop_.WallNow(); }

  // By default, for the usual gap between two looks at the cluster.
  void Pause(Duration time = std::chrono::milliseconds(300));

 private:
  // Long enough for a manager to sit out an election, or to hear from a slow registry.
  static constexpr Duration kCallTimeout = std::chrono::seconds(60);

  Result<std::vector<json::object>> ListObjects(std::string path, std::string_view stack);
  void NameHiddenNetworks(std::string_view stack, Cluster& cluster);
  void ReadImages(std::string_view stack, Cluster& cluster);

  std::map<std::string, std::optional<state::ImageFacts>> images_;  // Each is asked for once.
  std::string name_;
  clients::AsioLoop loop_;
  clients::CurlTransport transport_;
  clients::Engine engine_;
};

}  // namespace swarmctl::stack
