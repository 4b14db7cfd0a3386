#pragma once

#include <cstddef>
#include <string>

#include "base/result.hpp"

namespace swarmctl {

// The error names the path and the cause; its kind is kNotFound when there is no such file.
Result<std::string> ReadFile(const std::string& path, std::size_t most_bytes);

}  // namespace swarmctl
