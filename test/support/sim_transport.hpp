#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "test/support/swarm/api.hpp"

namespace swarmctl::test {

// The base URL to give an Engine that uses a SimTransport.
inline constexpr const char* kSimEngineUrl = "http://engine.invalid";

// What goes wrong with one request.
enum class Mishap {
  kNone,
  kError,      // HTTP 500, and nothing is done.
  kHang,       // No answer, and nothing is done.
  kLoseReply,  // It is done, but the connection breaks.
  kSlowSend,   // It arrives seconds late.
  kSlowReply,  // Its answer does.
  kConflict,   // Swarm writes the object just before it arrives.
};

// The Engine API of one manager. A request that has been sent arrives, even if it is cancelled.
// Without a leader, calls hang for 20 seconds and then fail, as they do on a real manager.
class SimTransport final : public clients::Transport {
 public:
  SimTransport(Loop& loop, SimSwarm& swarm, std::string_view manager, std::uint64_t seed);
  ~SimTransport() override;

  void Send(clients::HttpRequest request, std::stop_token stop,
            Callback<clients::HttpResponse> then) override;

  // Until then, reads show the cluster as it is now, its leader too. Writes still go through.
  void FreezeView(Duration span);
  bool ViewIsFrozen() const { return loop_.Now() < frozen_until_; }

  std::function<Mishap(const ApiRequest&)> on_send;
  // Hears of each request as it is answered, with the status.
  std::function<void(const ApiRequest&, int status)> on_served;
  std::function<bool()> drop_event;

 private:
  struct Call;

  void Arrive(const std::shared_ptr<Call>& call);
  void Stream(const std::shared_ptr<Call>& call);
  void Answer(const std::shared_ptr<Call>& call, Result<clients::HttpResponse> answer);
  void Deliver(const std::shared_ptr<Call>& call, Result<clients::HttpResponse> answer);

  Loop& loop_;
  SimSwarm& swarm_;
  std::string manager_;
  Random random_;
  std::optional<ClusterState> frozen_;
  Time frozen_until_;
  Scope scope_;
};

}  // namespace swarmctl::test
