#include "stack/revisions/packing.hpp"

#include <zlib.h>
#include <algorithm>
#include <new>

namespace swarmctl::stack {
namespace {

constexpr std::string_view kPackedHeader = "{\"v\":2}\n";

}  // namespace

std::string Pack(std::string_view bytes) {
  auto size = compressBound(bytes.size());
  std::string stream(size, '\0');
  // With that much room, only a lack of memory can fail it.
  if (compress(reinterpret_cast<Bytef*>(stream.data()), &size,
               reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  return std::string(kPackedHeader).append(stream, 0, size);
}

bool IsPacked(std::string_view stored) { return stored.starts_with(kPackedHeader); }

Result<std::string> Unpack(std::string_view stored) {
  if (!IsPacked(stored)) return Error{"it is of another format"};
  stored.remove_prefix(kPackedHeader.size());
  for (std::size_t room = 8 * stored.size() + 1024;; room *= 4) {
    std::string bytes(std::min(room, kLargestUnpacked), '\0');
    uLongf size = bytes.size();
    const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                  reinterpret_cast<const Bytef*>(stored.data()), stored.size());
    if (status == Z_OK) return bytes.substr(0, size);
    if (status != Z_BUF_ERROR || room >= kLargestUnpacked) return Error{"it is damaged"};
  }
}

}  // namespace swarmctl::stack
