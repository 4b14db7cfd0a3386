#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/loop.hpp"

namespace swarmctl::test {

// A Loop in simulated time. Handlers run by due time, then in the order that they were added, so
// equal input gives an equal run. Offloaded work runs on the calling thread and takes no time.
class SimLoop final : public Loop {
 public:
  SimLoop() = default;
  SimLoop(const SimLoop&) = delete;
  SimLoop& operator=(const SimLoop&) = delete;
  ~SimLoop() override;

  Time Now() const override { return now_; }
  WallTime WallNow() const override { return wall_at_zero_ + now_.time_since_epoch(); }
  void After(Duration delay, std::stop_token stop, std::function<void()> then) override;
  void Offload(std::function<void()> work, std::stop_token stop,
               std::function<void()> then) override;

  // Runs all that is due within `span`, and leaves the clock at its end.
  void RunFor(Duration span);

  // Runs until `done` holds, asking after each handler. False if `limit` passed first.
  [[nodiscard]] bool RunUntil(const std::function<bool()>& done,
                              Duration limit = std::chrono::hours(1));

  // Moves the wall clock alone, forwards or back.
  void JumpWallClock(Duration by) { wall_at_zero_ += by; }

  // Handlers that are waiting and not stopped.
  std::size_t Pending() const;

 private:
  struct Event {
    Time due;
    std::uint64_t order;
    std::stop_token stop;
    std::function<void()> then;
  };

  static bool Later(const Event& a, const Event& b);
  // Throws if handlers keep the clock from advancing, which would spin a real loop.
  bool RunOne(Time end);

  std::vector<Event> events_;  // A heap, with the next one first.
  std::uint64_t added_ = 0;
  std::uint64_t ran_this_instant_ = 0;
  Time now_{std::chrono::hours(24)};
  WallTime wall_at_zero_{std::chrono::seconds(1'800'000'000)};
};

}  // namespace swarmctl::test
