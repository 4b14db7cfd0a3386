#pragma once

#include <cstdint>
#include <string_view>

namespace swarmctl::copier {

struct Hash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const Hash&) const = default;
};

// XXH3-128.
Hash HashOf(std::string_view bytes);

// The order matters.
Hash Combine(Hash first, Hash second);

}  // namespace swarmctl::copier
