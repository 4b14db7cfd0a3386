#pragma once

#include <string>
#include <string_view>

namespace swarmctl::clients {

// In hexadecimal.
std::string Sha256(std::string_view bytes);

}  // namespace swarmctl::clients
