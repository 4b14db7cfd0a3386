#pragma once

#include <cstddef>
#include <deque>

#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

// What operators can still see of earlier passes, across changes of leadership.
struct PassHistory {
  static constexpr std::size_t kLength = 10;

  PassNumber last_number = 0;
  std::deque<Status::Pass> passes;  // The newest first.
  std::vector<Status::Skip> skipped;
};

}  // namespace swarmctl::reconcilers
