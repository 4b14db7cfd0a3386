#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace swarmctl::copier {

inline constexpr std::size_t kMostDepth = 256;  // Each level holds a descriptor open.
inline constexpr std::uint64_t kMostEntries = 10'000'000;
inline constexpr std::uint64_t kMostBlocks = 1 << 23;
inline constexpr std::size_t kMostXattrBytes = 1 << 20;  // Of one file.

// Blocks grow with the data, so that the table of their hashes stays near this length.
inline constexpr std::uint64_t kUsualBlocks = 1 << 21;
inline constexpr std::uint64_t kLeastBlock = 8 << 10;
inline constexpr std::uint64_t kMostBlock = 1 << 20;

constexpr std::uint64_t BlocksIn(std::uint64_t size, std::uint64_t block) {
  return size / block + (size % block != 0 ? 1 : 0);
}

constexpr std::uint64_t BlockSizeFor(std::uint64_t total_length) {
  std::uint64_t block = kLeastBlock;
  while (block < kMostBlock && total_length / block > kUsualBlocks) block *= 2;
  return block;
}

// A file up to this size has no table, and is sent whole when it changes.
constexpr std::uint64_t SmallFileSize(std::uint64_t block) {
  return std::clamp<std::uint64_t>(16 * block, 256 << 10, kMostBlock);
}

}  // namespace swarmctl::copier
