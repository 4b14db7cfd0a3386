#pragma once

#include <stop_token>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace swarmctl {

// Callers that share one answer.
template <class T>
class Waiters {
 public:
  void Add(std::stop_token stop, Callback<T> then) {
    waiting_.emplace_back(std::move(stop), std::move(then));
  }
  bool Empty() const { return waiting_.empty(); }

  // Callers added by a callback wait for the next answer.
  void Answer(const Result<T>& result) {
    for (const auto& [stop, then] : std::exchange(waiting_, {})) {
      if (!stop.stop_requested()) then(result);
    }
  }

 private:
  std::vector<std::pair<std::stop_token, Callback<T>>> waiting_;
};

}  // namespace swarmctl
