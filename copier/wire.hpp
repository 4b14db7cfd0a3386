#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "copier/errors.hpp"
#include "copier/hash.hpp"

namespace swarmctl::copier {

static_assert(std::endian::native == std::endian::little, "hashes travel as they lie in memory");

inline constexpr std::uint64_t kProtocolVersion = 1;

// A message is one of these, followed by the fields that are listed beside it.
enum class Op : std::uint8_t {
  // From the sender.
  kHello,     // version, block size, places, the bytes and inodes of each
  kProgress,  // report
  kPassEnd,   //
  kDigest,    // hash: ends the last pass
  // From the receiver.
  kHasEntry,   // name, whether it is pooled, sum or key
  kHasPooled,  // key, size, sum
  kHasBlocks,  // hashes: the next ones of that file
  kHasNoMore,  //
  kPassSaved,  //
  kOrder,      //
  kDone,       // an empty text
  // From either.
  kFail,   // text
  kPlace,  // index: goes to its top folder
  kEnter,  // name: creates the folder if need be
  kLeave,  //
  // From the sender, about the current folder.
  kFolder,  // metadata
  kPut,     // name, metadata, whether it has holes, content or link target
  kLink,    // name, key
  kRemove,  // name
  // From the sender, about the pool.
  kOpen,     // key, size, a name for messages
  kData,     // first block, whether they have holes, bytes
  kHole,     // first block, count
  kClose,    // metadata
  kSpecial,  // key, metadata, link target
  kDrop,     // key
};

inline void AppendField(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

inline void AppendField(std::string& out, std::string_view bytes) {
  AppendField(out, bytes.size());
  out.append(bytes);
}

inline void AppendField(std::string& out, Hash hash) {
  out.append(reinterpret_cast<const char*>(&hash), sizeof hash);
}

template <class... Fields>
void AppendMessage(std::string& out, Op op, const Fields&... fields) {
  out.push_back(static_cast<char>(op));
  (AppendField(out, fields), ...);
}

// Takes fields from bytes that may be anything. What it returns points into them.
class Reader {
 public:
  Reader() = default;
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool AtEnd() const { return rest_.empty(); }
  Op TakeOp() { return static_cast<Op>(Take(1)[0]); }
  std::string_view Bytes() { return Take(Number()); }

  std::uint64_t Number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
      Expect(shift < 64, "a number without an end");
      const auto byte = static_cast<std::uint8_t>(Take(1)[0]);
      number |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    Expect(number <= most, "a number out of range");
    return number;
  }

  Hash TakeHash() {
    Hash hash;
    std::memcpy(&hash, Take(sizeof hash).data(), sizeof hash);
    return hash;
  }

  // One component of a path, which cannot lead out of its folder.
  std::string Name() {
    const auto name = Bytes();
    Expect(!name.empty() && name.size() <= 255 && name != "." && name != ".." &&
               name.find('/') == name.npos && name.find('\0') == name.npos,
           "a name that no file can have");
    return std::string(name);
  }

 private:
  std::string_view Take(std::uint64_t size) {
    Expect(size <= rest_.size(), "a message that ends too soon");
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace swarmctl::copier
