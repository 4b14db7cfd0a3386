#pragma once

#include <memory>
#include <optional>

#include "base/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace swarmctl::clients {

// The real Loop. It must outlive all that uses it.
class AsioLoop final : public BlockingLoop {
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

  // An exception from a handler, or from the pool, comes out here.
  void RunUntil(const std::function<bool()>& done) override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace swarmctl::clients
