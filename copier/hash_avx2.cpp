// Compiled for AVX2. It includes no header with inline functions that others use, since the linker
// might keep this file's version of them.

#include <cstddef>
#include <cstdint>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace swarmctl::copier {

void HashWithAvx2(const char* bytes, std::size_t size, std::uint64_t* low, std::uint64_t* high) {
  const auto hash = XXH3_128bits(bytes, size);
  *low = hash.low64;
  *high = hash.high64;
}

}  // namespace swarmctl::copier
