#include "test/support/sim_command.hpp"

namespace swarmctl::test {

SimCommand::SimCommand(SimLoop& loop, SimSwarm& swarm, std::string_view manager, std::uint64_t seed,
                       Body body)
    : transport(loop, swarm, manager, seed), loop_(loop) {
  thread_ = std::thread([this, name = std::string(manager), body = std::move(body)] {
    AwaitTurn(true);
    try {
      clients::BlockingEngine engine(*this, wire_, kSimEngineUrl, name);
      if (!killed_) body(engine);
    } catch (const Killed&) {
      failure_ = nullptr;
    } catch (...) {
      failure_ = std::current_exception();
    }
    ended_ = true;
    Hand(false);
  });
  loop_.After({}, scope_.Token(), [this] { Resume(); });
}

void SimCommand::Kill() {
  killed_ = true;
  scope_.Reset();
  if (!ended_) Resume();
}

void SimCommand::Hand(bool to_command) {
  const std::scoped_lock lock(mutex_);
  commands_turn_ = to_command;
  handed_.notify_one();
}

void SimCommand::AwaitTurn(bool commands_turn) {
  std::unique_lock lock(mutex_);
  handed_.wait(lock, [&] { return commands_turn_ == commands_turn; });
}

void SimCommand::Resume() {
  awaited_ = nullptr;
  Hand(true);
  AwaitTurn(false);
  if (ended_) thread_.join();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// It goes on in a handler of its own, since the one that woke it may still use its objects.
void SimCommand::WakeIfDone() {
  if (awaited_ == nullptr || !(*awaited_)()) return;
  awaited_ = nullptr;
  loop_.After({}, scope_.Token(), [this] { Resume(); });
}

void SimCommand::RunUntil(const std::function<bool()>& done) {
  if (done()) return;
  awaited_ = &done;
  Hand(false);
  AwaitTurn(true);
  if (killed_) throw Killed();
}

void SimCommand::After(Duration delay, std::stop_token stop, std::function<void()> then) {
  loop_.After(delay, scope_.Token(), [this, stop = std::move(stop), then = std::move(then)] {
    if (!stop.stop_requested()) then();
    WakeIfDone();
  });
}

void SimCommand::Offload(std::function<void()> work, std::stop_token stop,
                         std::function<void()> then) {
  After({}, {}, std::move(work));
  After({}, std::move(stop), std::move(then));
}

void SimCommand::Wire::Send(clients::HttpRequest request, std::stop_token stop,
                            Callback<clients::HttpResponse> then) {
  command.transport.Send(
      std::move(request), std::move(stop),
      [this, alive = command.scope_.Token(), then = std::move(then)](auto reply) {
        if (alive.stop_requested() || command.ended_) return;
        then(std::move(reply));
        command.WakeIfDone();
      });
}

}  // namespace swarmctl::test
