#pragma once

#include <string>
#include <string_view>

namespace swarmctl::clients {

// In hexadecimal.
std::string Sha256(std::string_view bytes);

// 32 random bytes, in hexadecimal.
std::string RandomToken();

}  // namespace swarmctl::clients
