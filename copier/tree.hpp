#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "copier/hash.hpp"

// What the receiver has of one place. The receiver keeps one from what it wrote, and the sender one
// from what it sent, along with what it knows about the source.
namespace swarmctl::copier {

// In place of a hash.
inline constexpr Hash kHoleBlock{0, 0};
inline constexpr Hash kUnknownBlock{1, 0};
inline constexpr Hash kUnfinished{0, 0};

// Whether an unchanged stamp means unchanged content.
enum class Trust : std::uint8_t {
  kNone,
  kUntilEvent,  // It was read soon after a write, which may still have been under way.
  kFull,
};

enum class Kind : std::uint8_t { kGone, kNew, kWhole, kPooled, kFolder };

class Folder;

// Forty bytes, since there may be millions.
struct Entry {
  Hash sum;                 // Of a kWhole. A kPooled has its key here.
  std::uint64_t stamp = 0;  // Of a kWhole, when it was last read.
  std::unique_ptr<Folder> folder;
  std::uint32_t name_at = 0;
  Kind kind = Kind::kNew;
  Trust trust = Trust::kNone;
  bool suspect = false;  // The next pass must look at it.
  bool hot = false;      // It has changed during the copy.

  std::uint64_t Key() const { return sum.low; }
  void Become(Kind new_kind, Hash new_sum = {});
};

class Folder {
 public:
  Entry* Find(std::string_view name);
  // Finds it, or adds a kNew. That moves the other entries.
  Entry& Ensure(std::string_view name);
  // Adds a kNew for each name that `list` gives to its argument and that is not here yet.
  using Visitor = std::function<void(const char*)>;
  void AddNames(const std::function<void(const Visitor&)>& list);
  // Sorts the entries by name, and forgets those that are gone.
  void Tidy();

  const char* NameOf(const Entry& entry) const { return names_.data() + entry.name_at; }

  std::vector<Entry> entries;
  Hash sum = kUnfinished;   // Of its own metadata.
  std::uint64_t stamp = 0;  // When it was last listed.
  bool settled = false;     // An unchanged stamp means an unchanged listing.
  int watch = -1;

 private:
  std::uint32_t KeepName(std::string_view name);

  // The entries before this index are sorted, and so are those after it. Adding to the short second
  // run is cheap even in a folder of a million.
  std::size_t first_run_ = 0;
  std::string names_;
};

// A file that is large or has several names. The receiver keeps one more link to it, named by its
// key, so that a new name or a rename costs one link.
struct Pooled {
  Hash sum = kUnfinished;
  std::uint64_t size = 0;
  std::vector<Hash> blocks;
  std::uint64_t stamp = 0;
  std::uint32_t pass = 0;  // That last looked at it.
  Trust trust = Trust::kNone;
  bool hot = false;
  bool in_use = false;

  Hash Content() const;
};

struct Tree {
  Folder top;
  std::unordered_map<std::uint64_t, Pooled> pool;
  std::uint64_t blocks = 0;  // In the pool.

  // Does to the table what ftruncate does to the file.
  void Resize(Pooled& file, std::uint64_t size, std::uint64_t block);
  void Drop(std::uint64_t key);
  // Of all names, links, metadata and content.
  Hash Digest();
};

}  // namespace swarmctl::copier
