#pragma once

#include "base/loop.hpp"
#include "clients/engine.hpp"
#include "state/own_config.hpp"

namespace swarmctl::clients {

// The Engine, one blocking call at a time. The loop and the transport are a command's only doors
// to the Swarm, so the simulation runs the real commands by replacing those two.
class BlockingEngine {
 public:
  // `name` is for messages.
  BlockingEngine(BlockingLoop& loop, Transport& transport, std::string base_url, std::string name);

  Result<ApiVersion> Negotiate();
  Result<json::value> Call(EngineCall call);
  // Gives the reply's bytes. Unlike Call, it keeps the call's own timeout.
  Result<std::string> CallRaw(EngineCall call);
  Result<json::value> UpdateService(const std::string& id, state::Version version,
                                    json::object spec, Pairs headers);

  // Keeps only what `decode` makes of each object.
  template <class T>
  Result<std::vector<T>> ListDecoded(std::string path, Result<T> (*decode)(JsonView),
                                     Pairs query = {}) {
    const EngineCall call{
        .path = std::move(path), .query = std::move(query), .timeout = kCallTimeout};
    return loop_.Await<std::vector<T>>(
        [&](auto stop, auto then) { engine_.List<T>(call, decode, stop, then); });
  }

  // A config that is missing is no error: it has no version.
  Result<state::OwnConfig> ReadConfig(std::string_view name, std::string_view label);
  Result<std::vector<state::OwnConfig>> ListConfigs(std::string_view label);

  // Reads, edits and writes, and begins again if the write meets a newer version or gets no answer.
  // `edit` gives nothing if there is nothing to write, and an error to give up. A write whose reply
  // was lost may have landed, so `edit` must expect to find its own change.
  using Edited = Result<std::optional<json::object>>;
  // `edit` gives the record for one of our configs, which is created if need be.
  Result<void> UpdateRecord(std::string_view name, std::string_view label,
                            const std::function<Edited(const state::OwnConfig&)>& edit);
  // `edit` is given the node or the config at `path`, and gives its spec.
  Result<void> UpdateSpec(const std::string& path, const std::function<Edited(JsonView)>& edit);

  Time Now() const { return loop_.Now(); }
  WallTime WallNow() const { return loop_.WallNow(); }
  // By default, for the usual gap between two looks at the cluster.
  void Pause(Duration time = std::chrono::milliseconds(300)) { loop_.Sleep(time); }
  const std::string& Name() const { return name_; }

  // For calls that the controller makes too.
  BlockingLoop& EventLoop() { return loop_; }
  Engine& Async() { return engine_; }

 private:
  // Long enough for a manager to sit out an election, or to hear from a slow registry.
  static constexpr Duration kCallTimeout = std::chrono::seconds(60);

  Result<void> Update(const EngineCall& read, const Engine::Edit& edit);

  BlockingLoop& loop_;
  Engine engine_;
  std::string name_;
};

struct DockerHost;
// With a real loop and connection of its own.
std::shared_ptr<BlockingEngine> Connect(const DockerHost& host);

}  // namespace swarmctl::clients
