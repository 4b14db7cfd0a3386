#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace swarmctl {

// The wait after `failures` failures in a row: `first`, doubling up to `longest`.
inline Duration Backoff(int failures, Duration first, Duration longest) {
  auto delay = first;
  for (int i = 1; i < failures && delay < longest; ++i) delay *= 2;
  return std::min(delay, longest);
}

}  // namespace swarmctl
