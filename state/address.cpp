#include "state/address.hpp"

#include <arpa/inet.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

// IPv4 is held in its mapped form.
using AddressBytes = std::array<unsigned char, 16>;
constexpr std::size_t kMappedPrefixBytes = 12;
constexpr AddressBytes kMappedZero{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

std::optional<AddressBytes> ParseAddress(std::string_view text) {
  const std::string bare(text.substr(0, text.find('%')));
  AddressBytes bytes = kMappedZero;
  if (bare.find('\0') != std::string::npos) return std::nullopt;
  if (inet_pton(AF_INET, bare.c_str(), &bytes[kMappedPrefixBytes]) == 1) return bytes;
  if (inet_pton(AF_INET6, bare.c_str(), bytes.data()) == 1) return bytes;
  return std::nullopt;
}

std::string FormatAddress(const AddressBytes& bytes, bool ipv4) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(ipv4 ? AF_INET : AF_INET6, &bytes[ipv4 ? kMappedPrefixBytes : 0], buffer.data(),
                   buffer.size());
}

struct AddressBlock {
  AddressBytes base;
  std::int64_t length;  // As written.
  bool ipv4;

  // `address` without the bits that vary within the block.
  AddressBytes Mask(AddressBytes address) const {
    for (auto bit = length + (ipv4 ? 96 : 0); bit < 128; ++bit) {
      address[bit / 8] &= static_cast<unsigned char>(~(0x80U >> (bit % 8)));
    }
    return address;
  }
};

// An address with no "/" is a block of one.
std::optional<AddressBlock> ParseAddressBlock(std::string_view text) {
  const auto slash = text.find('/');
  const auto base = ParseAddress(text.substr(0, slash));
  const bool ipv4 = text.find(':') == std::string_view::npos;
  const std::int64_t width = ipv4 ? 32 : 128;
  const auto length =
      slash == std::string_view::npos ? width : ParseInteger(text.substr(slash + 1));
  if (!base || !length || *length < 0 || *length > width) return std::nullopt;
  return AddressBlock{*base, *length, ipv4};
}

}  // namespace

std::string CanonicalAddress(std::string_view text) {
  const auto bytes = ParseAddress(text);
  if (!bytes || *bytes == kMappedZero || *bytes == AddressBytes{}) return {};
  const bool mapped =
      std::equal(kMappedZero.begin(), kMappedZero.begin() + kMappedPrefixBytes, bytes->begin());
  return FormatAddress(*bytes, mapped);
}

std::string_view WithoutPort(std::string_view text) {
  if (text.starts_with('[')) return text.substr(1, text.find(']') - 1);
  return std::ranges::count(text, ':') == 1 ? text.substr(0, text.find(':')) : text;
}

std::optional<bool> AddressInRange(std::string_view address, std::string_view range) {
  const auto block = ParseAddressBlock(range);
  if (!block) return std::nullopt;
  const auto bytes = ParseAddress(address);
  return bytes && block->Mask(*bytes) == block->Mask(block->base);
}

std::optional<std::string> CanonicalSubnet(std::string_view text) {
  const auto block = ParseAddressBlock(text);
  // Unlike a range, a subnet must have a length and cannot have a zone.
  if (!block || text.find('/') == std::string_view::npos ||
      text.find('%') != std::string_view::npos) {
    return std::nullopt;
  }
  return FormatAddress(block->Mask(block->base), block->ipv4) + "/" + std::to_string(block->length);
}

}  // namespace swarmctl::state
