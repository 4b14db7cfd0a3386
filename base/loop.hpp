#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "base/result.hpp"
#include "base/time.hpp"

namespace swarmctl {

// Every asynchronous call takes a stop token and follows the same two rules: its callback runs on
// the loop, never before the call returns; and once the token is stopped, it never runs. A Scope
// member therefore makes capturing `this` safe.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { source_.request_stop(); }

  std::stop_token Token() const { return source_.get_token(); }

  // Cancels all that was started so far, and returns a token for new work.
  std::stop_token Reset() {
    std::exchange(source_, {}).request_stop();
    return Token();
  }

 private:
  std::stop_source source_;
};

// Clocks, timers and the worker pool: Asio in production, simulated time in tests.
class Loop {
 public:
  virtual ~Loop() = default;

  virtual Time Now() const = 0;
  virtual WallTime WallNow() const = 0;
  virtual void After(Duration delay, std::stop_token stop, std::function<void()> then) = 0;

  // Runs `work` on another thread, then `then` on the loop. `work` may outlive a stop, so it must
  // own all that it touches.
  virtual void Offload(std::function<void()> work, std::stop_token stop,
                       std::function<void()> then) = 0;
  // The same for work that nobody waits for. It is done one at a time, and holds no other up.
  virtual void InBackground(std::function<void()> work, std::stop_token stop,
                            std::function<void()> then) {
    Offload(std::move(work), std::move(stop), std::move(then));
  }
};

// Makes a T on another thread, and gives it to `then` on the loop. `work` must own all that it
// touches, so a plan is given a snapshot and never the store.
template <class Work, class Then>
void Compute(Loop& loop, Work work, std::stop_token stop, Then then) {
  const auto made = std::make_shared<std::optional<decltype(work())>>();
  loop.Offload([made, work = std::move(work)] { made->emplace(work()); }, std::move(stop),
               [made, then = std::move(then)] { then(std::move(**made)); });
}

// The loop of a command, which has nothing else to do while it waits.
class BlockingLoop : public Loop {
 public:
  // Runs handlers until `done` holds. It must not be called from a handler.
  virtual void RunUntil(const std::function<bool()>& done) = 0;

  // Starts one call, and runs until it answers.
  template <class T, class Start>
  Result<T> Await(Start start) {
    const Scope scope;
    std::optional<Result<T>> result;
    start(scope.Token(), [&result](Result<T> answer) { result.emplace(std::move(answer)); });
    RunUntil([&result] { return result.has_value(); });
    return std::move(*result);
  }

  void Sleep(Duration time) {
    const Scope scope;
    bool over = false;
    After(time, scope.Token(), [&over] { over = true; });
    RunUntil([&over] { return over; });
  }
};

}  // namespace swarmctl
