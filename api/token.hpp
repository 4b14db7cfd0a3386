#pragma once

#include <string_view>

namespace swarmctl::api {

// Takes the same time wherever the two differ, and whether or not their lengths do.
bool SameToken(std::string_view a, std::string_view b);

// The token in an Authorization header; empty unless the scheme is Bearer.
std::string_view BearerToken(std::string_view authorization);

}  // namespace swarmctl::api
