#include "clients/blocking_engine.hpp"

#include "clients/asio_loop.hpp"
#include "clients/curl_transport.hpp"
#include "clients/docker_host.hpp"
#include "clients/own_configs.hpp"

namespace swarmctl::clients {
namespace {

// The leader writes some of the same objects, several times a second.
constexpr int kMostLostRaces = 20;
constexpr int kMostFailedTries = 5;
// Long enough for an election. An Engine that hangs is not asked a second time.
constexpr Duration kLongestRetrying = std::chrono::seconds(50);

}  // namespace

BlockingEngine::BlockingEngine(BlockingLoop& loop, Transport& transport, std::string base_url,
                               std::string name)
    : loop_(loop), engine_(loop, transport, std::move(base_url)), name_(std::move(name)) {}

Result<ApiVersion> BlockingEngine::Negotiate() {
  return loop_.Await<ApiVersion>([&](auto stop, auto then) { engine_.Negotiate(stop, then); });
}

Result<json::value> BlockingEngine::Call(EngineCall call) {
  call.timeout = kCallTimeout;
  return loop_.Await<json::value>(
      [&](auto stop, auto then) { engine_.Call(std::move(call), stop, then); });
}

Result<std::string> BlockingEngine::CallRaw(EngineCall call) {
  auto response = loop_.Await<HttpResponse>(
      [&](auto stop, auto then) { engine_.CallRaw(std::move(call), stop, then); });
  if (!response) return response.error();
  return std::move(response->body);
}

Result<json::value> BlockingEngine::UpdateService(const std::string& id, state::Version version,
                                                  json::object spec, Pairs headers) {
  return loop_.Await<json::value>([&](auto stop, auto then) {
    engine_.UpdateService({id}, version, std::move(spec), stop, then,
                          {.headers = std::move(headers), .timeout = kCallTimeout});
  });
}

Result<state::OwnConfig> BlockingEngine::ReadConfig(std::string_view name, std::string_view label) {
  return ConfigFrom(Call(ReadConfigCall(name)), name, label);
}

Result<std::vector<state::OwnConfig>> BlockingEngine::ListConfigs(std::string_view label) {
  return ConfigsFrom(Call(ListConfigsCall(label)), label);
}

Result<void> BlockingEngine::Update(const EngineCall& read, const Engine::Edit& edit) {
  const auto give_up_at = Now() + kLongestRetrying;
  for (int races = 0, failures = 0;;) {
    auto reply = Call(read);
    if (reply || reply.error().kind == ErrorKind::kNotFound) {
      const auto write = edit(reply);
      if (!write || !*write) return WithoutValue(write);
      reply = Call(**write);
    }
    if (reply) return {};
    auto error = reply.error();
    if (LostRace(error) && ++races < kMostLostRaces) continue;
    if (error.kind == ErrorKind::kInvalid || ++failures == kMostFailedTries || Now() >= give_up_at)
      return error;
    Pause();
  }
}

Result<void> BlockingEngine::UpdateRecord(
    std::string_view name, std::string_view label,
    const std::function<Edited(const state::OwnConfig&)>& edit) {
  return Update(ReadConfigCall(name), EditOfRecord(name, label, edit));
}

Result<void> BlockingEngine::UpdateSpec(const std::string& path,
                                        const std::function<Edited(JsonView)>& edit) {
  return Update({.path = path}, EditOfSpec(path, edit));
}

std::shared_ptr<BlockingEngine> Connect(const DockerHost& host) {
  struct Connection {
    explicit Connection(const DockerHost& to)
        : transport(loop, to.connection), engine(loop, transport, to.base_url, to.name) {}

    AsioLoop loop;
    CurlTransport transport;
    BlockingEngine engine;
  };
  const auto connection = std::make_shared<Connection>(host);
  return {connection, &connection->engine};
}

}  // namespace swarmctl::clients
