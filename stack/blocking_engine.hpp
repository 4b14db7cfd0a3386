#pragma once

#include <string>
#include <vector>

#include "clients/docker_host.hpp"
#include "clients/engine.hpp"
#include "stack/cluster.hpp"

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

  Time Now() const { return loop_.Now(); }
  WallTime WallNow() const { return loop_.WallNow(); }

  // By default, for the usual gap between two looks at the cluster.
  void Pause(Duration time = std::chrono::milliseconds(300));

 private:
  Result<std::vector<json::object>> ListObjects(std::string path, std::string_view stack);
  void NameHiddenNetworks(std::string_view stack, Cluster& cluster);

  std::string name_;
  clients::AsioLoop loop_;
  clients::CurlTransport transport_;
  clients::Engine engine_;
};

}  // namespace swarmctl::stack
