#include "test/support/sim_loop.hpp"

#include <algorithm>
#include <stdexcept>

namespace swarmctl::test {
namespace {

constexpr std::uint64_t kMostHandlersInAnInstant = 1'000'000;

}  // namespace

// What a handler owns may add handlers as it is destroyed.
SimLoop::~SimLoop() {
  while (!events_.empty()) std::exchange(events_, {});
}

bool SimLoop::Later(const Event& a, const Event& b) {
  return a.due != b.due ? a.due > b.due : a.order > b.order;
}

void SimLoop::After(Duration delay, std::stop_token stop, std::function<void()> then) {
  const auto due = now_ + std::clamp(delay, Duration::zero(), Time::max() - now_);
  events_.push_back({due, added_++, std::move(stop), std::move(then)});
  std::push_heap(events_.begin(), events_.end(), Later);
}

void SimLoop::Offload(std::function<void()> work, std::stop_token stop,
                      std::function<void()> then) {
  After({}, {}, std::move(work));
  After({}, std::move(stop), std::move(then));
}

bool SimLoop::RunOne(Time end) {
  if (events_.empty() || events_.front().due > end) {
    now_ = end;
    return false;
  }
  std::pop_heap(events_.begin(), events_.end(), Later);
  const auto event = std::move(events_.back());
  events_.pop_back();
  ran_this_instant_ = event.due == now_ ? ran_this_instant_ + 1 : 0;
  if (ran_this_instant_ > kMostHandlersInAnInstant) {
    throw std::runtime_error("the loop is spinning: a million handlers ran in no time");
  }
  now_ = event.due;
  if (!event.stop.stop_requested()) event.then();
  return true;
}

void SimLoop::RunFor(Duration span) {
  const auto end = now_ + span;
  while (RunOne(end)) {
  }
}

bool SimLoop::RunUntil(const std::function<bool()>& done, Duration limit) {
  const auto end = now_ + limit;
  while (!done()) {
    if (!RunOne(end)) return done();
  }
  return true;
}

std::size_t SimLoop::Pending() const {
  return std::ranges::count_if(events_,
                               [](const Event& event) { return !event.stop.stop_requested(); });
}

}  // namespace swarmctl::test
