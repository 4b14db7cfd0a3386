#include "copier/hash.hpp"

#include <array>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace swarmctl::copier {

void HashWithAvx2(const char* bytes, std::size_t size, std::uint64_t* low, std::uint64_t* high);

Hash HashOf(std::string_view bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    Hash hash;
    HashWithAvx2(bytes.data(), bytes.size(), &hash.low, &hash.high);
    return hash;
  }
#endif
  const auto hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Hash Combine(Hash first, Hash second) {
  const std::array both{first, second};
  const auto hash = XXH3_128bits(both.data(), sizeof both);
  return {hash.low64, hash.high64};
}

}  // namespace swarmctl::copier
