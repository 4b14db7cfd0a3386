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

}  // namespace

std::string CanonicalAddress(std::string_view text) {
  const auto bytes = ParseAddress(text);
  if (!bytes || *bytes == kMappedZero || *bytes == AddressBytes{}) return {};
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  if (std::equal(kMappedZero.begin(), kMappedZero.begin() + kMappedPrefixBytes, bytes->begin())) {
    return inet_ntop(AF_INET, &(*bytes)[kMappedPrefixBytes], buffer.data(), buffer.size());
  }
  return inet_ntop(AF_INET6, bytes->data(), buffer.data(), buffer.size());
}

std::string_view WithoutPort(std::string_view text) {
  if (text.starts_with('[')) return text.substr(1, text.find(']') - 1);
  return std::ranges::count(text, ':') == 1 ? text.substr(0, text.find(':')) : text;
}

std::optional<bool> AddressInRange(std::string_view address, std::string_view range) {
  const auto slash = range.find('/');
  const auto base = ParseAddress(range.substr(0, slash));
  const std::int64_t width = range.find(':') == std::string_view::npos ? 32 : 128;
  const auto length =
      slash == std::string_view::npos ? width : ParseInteger(range.substr(slash + 1));
  if (!base || !length || *length < 0 || *length > width) return std::nullopt;

  const auto bytes = ParseAddress(address);
  if (!bytes) return false;
  for (std::int64_t bit = 0; bit < 128 - width + *length; ++bit) {
    if ((((*bytes)[bit / 8] ^ (*base)[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace swarmctl::state
