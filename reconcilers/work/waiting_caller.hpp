#pragma once

#include <stop_token>
#include <utility>

#include "reconcilers/control.hpp"

namespace swarmctl::reconcilers {

// Someone who waits for the answer to a request. They get one at most, and none after hanging up.
template <class T>
class WaitingCaller {
 public:
  WaitingCaller() = default;
  WaitingCaller(std::stop_token hung_up, Reply<T> reply)
      : hung_up_(std::move(hung_up)), reply_(std::move(reply)) {}

  bool Waits() const { return reply_ && !hung_up_.stop_requested(); }

  void Tell(Answer<T> answer) {
    if (Waits()) std::exchange(reply_, nullptr)(std::move(answer));
  }

 private:
  std::stop_token hung_up_;
  Reply<T> reply_;
};

}  // namespace swarmctl::reconcilers
