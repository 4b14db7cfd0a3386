#include "clients/asio_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace swarmctl::clients {

namespace asio = boost::asio;

namespace {

void RunOn(asio::thread_pool& pool, asio::io_context& context, std::function<void()> work,
           std::stop_token stop, std::function<void()> then) {
  asio::post(pool, [&context, work = std::move(work), stop, then = std::move(then)]() mutable {
    std::exception_ptr failure;
    try {
      std::exchange(work, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    asio::post(context, [failure, stop, then = std::exchange(then, nullptr)] {
      if (failure) std::rethrow_exception(failure);
      if (!stop.stop_requested()) then();
    });
  });
}

}  // namespace

struct AsioLoop::Parts {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  // Two, so that a small reply does not wait behind a long plan. Last, so that they are joined
  // first.
  asio::thread_pool pool{2};
  asio::thread_pool background{1};
};

AsioLoop::AsioLoop() : parts_(std::make_unique<Parts>()) {}
AsioLoop::~AsioLoop() = default;

Time AsioLoop::Now() const { return std::chrono::steady_clock::now(); }
WallTime AsioLoop::WallNow() const { return std::chrono::system_clock::now(); }
asio::io_context& AsioLoop::Context() { return parts_->context; }

void AsioLoop::After(Duration delay, std::stop_token stop, std::function<void()> then) {
  struct Timer {
    asio::steady_timer timer;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };
  auto owner = std::shared_ptr<Timer>(new Timer{asio::steady_timer(parts_->context, delay)});
  owner->timer.async_wait([owner, stop, then = std::move(then)](boost::system::error_code error) {
    owner->on_stop.reset();
    if (!error && !stop.stop_requested()) then();
  });
  owner->on_stop.emplace(stop, [&timer = owner->timer] { timer.cancel(); });
}

void AsioLoop::Offload(std::function<void()> work, std::stop_token stop,
                       std::function<void()> then) {
  RunOn(parts_->pool, parts_->context, std::move(work), std::move(stop), std::move(then));
}

void AsioLoop::InBackground(std::function<void()> work, std::stop_token stop,
                            std::function<void()> then) {
  RunOn(parts_->background, parts_->context, std::move(work), std::move(stop), std::move(then));
}

void AsioLoop::RunUntil(const std::function<bool()>& done) {
  parts_->context.restart();
  while (!done() && parts_->context.run_one() != 0) {
  }
}

}  // namespace swarmctl::clients
