#pragma once

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "base/text.hpp"

namespace swarmctl::test {

// The first and the last seed. SWARMCTL_SEEDS is one seed, or a range such as 1-500.
inline std::pair<std::int64_t, std::int64_t> ChosenSeeds(std::int64_t quick, std::int64_t full) {
  if (const char* text = std::getenv("SWARMCTL_SEEDS")) {
    const auto ends = Split(text, '-');
    return {ParseInteger(ends.front()).value(), ParseInteger(ends.back()).value()};
  }
  return {1, std::getenv("SWARMCTL_FULL") != nullptr ? full : quick};
}

}  // namespace swarmctl::test
