#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

// Every manager holds all of Swarm's configs in memory and in each snapshot, so ours are
// compressed.
namespace swarmctl::stack {

inline constexpr std::size_t kLargestUnpacked = 16UL << 20U;

// The format's version on a line of its own, and then a zlib stream.
std::string Pack(std::string_view bytes);

bool IsPacked(std::string_view stored);

// Fails if it is damaged, of another format, or would be larger than kLargestUnpacked.
Result<std::string> Unpack(std::string_view stored);

}  // namespace swarmctl::stack
