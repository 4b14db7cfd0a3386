#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "copier/hash.hpp"

namespace swarmctl::copier {

enum class Fill : std::uint8_t { kHole, kPartly, kFull };

// Reads a file's blocks, from the first to the last.
class BlockFile {
 public:
  BlockFile(int fd, const char* name, std::uint64_t size, std::uint64_t block)
      : fd_(fd), name_(name), size_(size), block_(block) {}

  std::vector<Fill> Fills(std::uint64_t first, std::uint64_t count);

  // Hashes one block for each of `fills`, on two threads if they are many.
  void HashBlocks(std::uint64_t first, std::span<const Fill> fills, std::span<Hash> hashes) const;

  // What the file has lost meanwhile reads as zeros. Valid until this thread reads again.
  std::string_view Read(std::uint64_t first, std::uint64_t count) const;

  // So many are read at a time, to be hashed while they are in the processor's cache.
  std::uint64_t BlocksPerRead() const { return std::max<std::uint64_t>((256 << 10) / block_, 1); }

 private:
  void FindData(std::uint64_t from);

  int fd_;
  const char* name_;
  std::uint64_t size_;
  std::uint64_t block_;
  std::uint64_t data_begin_ = 0;
  std::uint64_t data_end_ = 0;
};

// Runs it here and on a second thread, and throws what either threw.
void OnTwoThreads(const std::function<void()>& work);

}  // namespace swarmctl::copier
