#include "stack/live/fingerprint.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <array>
#include <stdexcept>

#include "base/text.hpp"

namespace swarmctl::stack {
namespace {

// The scheme's name fixes its costs, so a label cannot ask for more work.
constexpr std::string_view kScheme = "scrypt15";
constexpr std::uint64_t kScryptCost = 1U << 15U;
constexpr std::uint64_t kScryptBlocks = 8;
constexpr std::uint64_t kScryptMemory = 64U << 20U;

using Block = std::array<unsigned char, 16>;

std::string Hex(const Block& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace

const std::string& Fingerprints::Compute(std::string_view salt, std::string_view data) {
  auto& fingerprint = computed_[{std::string(salt), std::string(data)}];
  if (!fingerprint.empty()) return fingerprint;
  Block hash{};
  if (EVP_PBE_scrypt(data.data(), data.size(), reinterpret_cast<const unsigned char*>(salt.data()),
                     salt.size(), kScryptCost, kScryptBlocks, 1, kScryptMemory, hash.data(),
                     hash.size()) != 1) {
    throw std::runtime_error("OpenSSL could not compute scrypt");
  }
  return fingerprint = fmt::format("{}:{}:{}", kScheme, salt, Hex(hash));
}

std::string Fingerprints::Make(const std::string& use, std::string_view data) {
  if (const auto known = salts_.find(use); known != salts_.end())
    return Compute(known->second, data);
  Block salt{};
  if (RAND_bytes(salt.data(), static_cast<int>(salt.size())) != 1) {
    throw std::runtime_error("OpenSSL could not make random bytes");
  }
  return Compute(salts_[use] = Hex(salt), data);
}

bool Fingerprints::IsReadable(std::string_view fingerprint) {
  const auto parts = Split(fingerprint, ':');
  return parts.size() == 3 && parts[0] == kScheme;
}

bool Fingerprints::Matches(std::string_view fingerprint, std::string_view data) {
  return IsReadable(fingerprint) && Compute(Split(fingerprint, ':')[1], data) == fingerprint;
}

}  // namespace swarmctl::stack
