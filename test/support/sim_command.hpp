#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/loop.hpp"
#include "clients/blocking_engine.hpp"
#include "test/support/sim_loop.hpp"
#include "test/support/sim_transport.hpp"

namespace swarmctl::test {

// An operator's command, running its real code against one manager of the simulated Swarm.
//
// The code blocks, so it has a thread. That thread and the simulation take turns, and never run
// together, so a run still depends on its seed alone. It starts when the loop next runs, and an
// exception from it comes out of the loop.
class SimCommand final : private BlockingLoop {
 public:
  using Body = std::function<void(clients::BlockingEngine&)>;

  SimCommand(SimLoop& loop, SimSwarm& swarm, std::string_view manager, std::uint64_t seed,
             Body body);
  SimCommand(const SimCommand&) = delete;
  SimCommand& operator=(const SimCommand&) = delete;
  ~SimCommand() override { Kill(); }

  // It has returned, or has been killed.
  bool Ended() const { return ended_; }
  // As kill -9: a request that has been sent still arrives. From the transport's `on_send`, which
  // runs inside the command, put the call off with the loop's After.
  void Kill();

  SimTransport transport;

 private:
  struct Killed {};

  Time Now() const override { return loop_.Now(); }
  WallTime WallNow() const override { return loop_.WallNow(); }
  void After(Duration delay, std::stop_token stop, std::function<void()> then) override;
  void Offload(std::function<void()> work, std::stop_token stop,
               std::function<void()> then) override;
  void RunUntil(const std::function<bool()>& done) override;

  // The command's way to the transport, which wakes it when a reply has come.
  struct Wire final : clients::Transport {
    explicit Wire(SimCommand& owner) : command(owner) {}
    void Send(clients::HttpRequest request, std::stop_token stop,
              Callback<clients::HttpResponse> then) override;

    SimCommand& command;
  };

  void Hand(bool to_command);
  void AwaitTurn(bool commands_turn);
  void WakeIfDone();
  // Lets the command's thread run until it waits again, or ends.
  void Resume();

  SimLoop& loop_;
  Wire wire_{*this};
  const std::function<bool()>* awaited_ = nullptr;
  bool killed_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  bool commands_turn_ = false;
  std::mutex mutex_;
  std::condition_variable handed_;
  std::thread thread_;
  Scope scope_;
};

}  // namespace swarmctl::test
