#include "copier/tree.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "copier/errors.hpp"
#include "copier/limits.hpp"

namespace swarmctl::copier {
namespace {

constexpr std::size_t kLongestSecondRun = 1024;
constexpr std::size_t kLargeFolder = 100'000;

Hash DigestFolder(const Tree& tree, Folder& folder) {
  // A sum needs no order, and each term has its name hashed in.
  Hash total;
  for (const Entry& entry : folder.entries) {
    if (entry.kind == Kind::kGone || entry.kind == Kind::kNew) continue;
    Hash sum = entry.sum;
    if (entry.kind == Kind::kFolder) sum = DigestFolder(tree, *entry.folder);
    if (entry.kind == Kind::kPooled) {
      const auto file = tree.pool.find(entry.Key());
      sum = Combine(sum, file == tree.pool.end() ? kUnfinished : file->second.sum);
    }
    const Hash term = Combine(HashOf(folder.NameOf(entry)), sum);
    total = {total.low + term.low, total.high + term.high};
  }
  return Combine(folder.sum, total);
}

}  // namespace

void Entry::Become(Kind new_kind, Hash new_sum) {
  kind = new_kind;
  sum = new_sum;
  stamp = 0;
  trust = Trust::kNone;
  folder = kind == Kind::kFolder ? std::make_unique<Folder>() : nullptr;
}

Entry* Folder::Find(std::string_view name) {
  const auto name_of = [&](const Entry& entry) { return std::string_view(NameOf(entry)); };
  const auto search = [&](Entry* begin, Entry* end) -> Entry* {
    if (begin == end || name_of(end[-1]) < name) return nullptr;
    Entry* found = std::ranges::lower_bound(begin, end, name, {}, name_of);
    return name_of(*found) == name ? found : nullptr;
  };
  Entry* const middle = entries.data() + first_run_;
  Entry* found = search(entries.data(), middle);
  return found != nullptr ? found : search(middle, entries.data() + entries.size());
}

Entry& Folder::Ensure(std::string_view name) {
  if (Entry* found = Find(name)) {
    if (found->kind == Kind::kGone) found->kind = Kind::kNew;
    return *found;
  }
  if (entries.size() - first_run_ >= kLongestSecondRun) Tidy();
  Entry entry{.name_at = KeepName(name)};
  if (first_run_ == entries.size() && (entries.empty() || NameOf(entries.back()) < name)) {
    ++first_run_;
    return entries.emplace_back(std::move(entry));
  }
  const auto before =
      std::partition_point(entries.begin() + static_cast<std::ptrdiff_t>(first_run_), entries.end(),
                           [&](const Entry& other) { return NameOf(other) < name; });
  return *entries.insert(before, std::move(entry));
}

void Folder::AddNames(const std::function<void(const Visitor&)>& list) {
  Tidy();
  std::vector<std::uint32_t> added;
  list([&](const char* name) {
    if (Find(name) == nullptr) added.push_back(KeepName(name));
  });
  const auto name_at = [&](std::uint32_t at) { return std::string_view(names_.data() + at); };
  std::ranges::sort(added, {}, name_at);
  // A folder that changes while it is listed can show a name twice.
  added.erase(std::ranges::unique(added, {}, name_at).begin(), added.end());
  // Room that is never touched costs nothing in a large folder, while growing would double it.
  if (const auto size = entries.size() + added.size(); size > entries.capacity())
    entries.reserve(size > kLargeFolder ? 2 * size : size);
  for (const auto at : added) entries.push_back({.name_at = at});
  Tidy();
}

std::uint32_t Folder::KeepName(std::string_view name) {
  const auto at = names_.size();
  if (at > UINT32_MAX) throw Fatal("a folder has too many names");
  names_.append(name).push_back('\0');
  return static_cast<std::uint32_t>(at);
}

void Folder::Tidy() {
  // Merging from the back moves no entry twice, and needs room only for the second run.
  if (first_run_ > 0) {
    std::vector<Entry> second(entries.size() - first_run_);
    std::ranges::move(std::span(entries).subspan(first_run_), second.begin());
    for (auto first = first_run_; !second.empty();) {
      Entry& last = entries[first + second.size() - 1];
      if (first > 0 && std::strcmp(NameOf(entries[first - 1]), NameOf(second.back())) > 0) {
        last = std::move(entries[--first]);
      } else {
        last = std::move(second.back());
        second.pop_back();
      }
    }
  }
  const auto gone = std::erase_if(entries, [](const Entry& e) { return e.kind == Kind::kGone; });
  first_run_ = entries.size();
  if (entries.size() < kLargeFolder) {
    if (entries.capacity() > entries.size() + entries.size() / 8) entries.shrink_to_fit();
    if (names_.capacity() > names_.size() + names_.size() / 8) names_.shrink_to_fit();
  }
  if (gone == 0) return;
  std::size_t used = 0;
  for (const Entry& entry : entries) used += std::strlen(NameOf(entry)) + 1;
  if (used > names_.size() / 2) return;
  std::string kept;
  kept.reserve(used);
  for (Entry& entry : entries) {
    const char* name = NameOf(entry);
    entry.name_at = static_cast<std::uint32_t>(kept.size());
    kept.append(name).push_back('\0');
  }
  names_ = std::move(kept);
}

Hash Pooled::Content() const {
  return Combine({size, 0}, HashOf({reinterpret_cast<const char*>(blocks.data()),
                                    blocks.size() * sizeof(Hash)}));
}

void Tree::Resize(Pooled& file, std::uint64_t size, std::uint64_t block) {
  if (size == file.size) return;
  const auto count = BlocksIn(size, block);
  if (blocks - file.blocks.size() + count > kMostBlocks)
    throw Fatal("the files are too long: a copy can have at most 8 TiB, holes included");
  blocks = blocks - file.blocks.size() + count;
  const auto kept = std::min(size, file.size);
  if (kept % block != 0 && file.blocks[kept / block] != kHoleBlock)
    file.blocks[kept / block] = kUnknownBlock;
  if (count > file.blocks.capacity() && !file.blocks.empty())
    file.blocks.reserve(count + count / 8);
  file.blocks.resize(count, kHoleBlock);
  file.size = size;
}

void Tree::Drop(std::uint64_t key) {
  if (const auto file = pool.extract(key)) blocks -= file.mapped().blocks.size();
}

Hash Tree::Digest() { return DigestFolder(*this, top); }

}  // namespace swarmctl::copier
