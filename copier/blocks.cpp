#include "copier/blocks.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "copier/errors.hpp"
#include "copier/files.hpp"

namespace swarmctl::copier {

void BlockFile::FindData(std::uint64_t from) {
  const off_t begin = lseek(fd_, static_cast<off_t>(from), SEEK_DATA);
  if (begin < 0) {
    // Any other error means that the file system does not tell, so all is data.
    data_begin_ = errno == ENXIO ? size_ : from;
    data_end_ = size_;
    return;
  }
  const off_t end = lseek(fd_, begin, SEEK_HOLE);
  data_begin_ = begin;
  data_end_ = end > begin ? end : size_;
}

std::vector<Fill> BlockFile::Fills(std::uint64_t first, std::uint64_t count) {
  std::vector<Fill> fills(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto begin = (first + i) * block_;
    const auto end = std::min(begin + block_, size_);
    if (data_end_ <= begin) FindData(begin);
    if (data_begin_ >= end) {
      fills[i] = Fill::kHole;
    } else {
      fills[i] = data_begin_ <= begin && data_end_ >= end ? Fill::kFull : Fill::kPartly;
    }
  }
  return fills;
}

std::string_view BlockFile::Read(std::uint64_t first, std::uint64_t count) const {
  // The kernel copies fastest between addresses that are aligned alike.
  struct alignas(4096) Page {
    char bytes[4096];
  };
  thread_local std::vector<Page> pages;
  const auto size = std::min(count * block_, size_ - first * block_);
  if (pages.size() <= size / sizeof(Page)) pages.resize(size / sizeof(Page) + 1);
  char* const buffer = reinterpret_cast<char*>(pages.data());
  std::fill(buffer + ReadAt(fd_, buffer, size, first * block_, name_), buffer + size, '\0');
  return {buffer, size};
}

void BlockFile::HashBlocks(std::uint64_t first, std::span<const Fill> fills,
                           std::span<Hash> hashes) const {
  const auto step = BlocksPerRead();
  const auto is_hole = [](Fill fill) { return fill == Fill::kHole; };
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    for (std::uint64_t at = next.fetch_add(step); at < fills.size(); at = next.fetch_add(step)) {
      const auto part = fills.subspan(at, std::min(step, fills.size() - at));
      const auto bytes = std::ranges::all_of(part, is_hole) ? "" : Read(first + at, part.size());
      for (std::size_t i = 0; i < part.size(); ++i)
        hashes[at + i] = is_hole(part[i]) ? Hash{} : HashOf(bytes.substr(i * block_, block_));
    }
  };
  if ((fills.size() - std::ranges::count_if(fills, is_hole)) * block_ < (4 << 20)) return work();
  OnTwoThreads(work);
}

void OnTwoThreads(const std::function<void()>& work) {
  auto other = std::async(std::launch::async, work);
  work();
  other.get();
}

}  // namespace swarmctl::copier
