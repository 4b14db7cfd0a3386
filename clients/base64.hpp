#pragma once

#include <string>
#include <string_view>

namespace swarmctl::clients {

// The standard alphabet, padded.
std::string EncodeBase64(std::string_view bytes);

}  // namespace swarmctl::clients
