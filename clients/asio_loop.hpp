#pragma once

#include <memory>
#include <optional>

#include "base/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace swarmctl::clients {

// The real Loop. It must outlive all that uses it.
class AsioLoop final : public Loop {
 public:
  AsioLoop();
  ~AsioLoop() override;

  Time Now() const override;
  WallTime WallNow() const override;
  void After(Duration delay, std::stop_token stop, std::function<void()> then) override;
  void Offload(std::function<void()> work, std::stop_token stop,
               std::function<void()> then) override;
  void InBackground(std::function<void()> work, std::stop_token stop,
                    std::function<void()> then) override;

  boost::asio::io_context& Context();

  // Runs handlers until `done` holds. An exception from a handler, or from the pool, comes out
  // here.
  void RunUntil(const std::function<bool()>& done);

  // For commands, which have nothing else to do: starts one call and runs until it answers.
  template <class T, class Start>
  Result<T> Await(Start start) {
    const Scope scope;
    std::optional<Result<T>> result;
    start(scope.Token(), [&result](Result<T> answer) { result.emplace(std::move(answer)); });
    RunUntil([&result] { return result.has_value(); });
    return std::move(*result);
  }

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace swarmctl::clients
