#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace swarmctl::clients {

// The standard alphabet, padded.
std::string EncodeBase64(std::string_view bytes);
Result<std::string> DecodeBase64(std::string_view text);

}  // namespace swarmctl::clients
