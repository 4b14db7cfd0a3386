#pragma once

#include <string>

#include "base/result.hpp"

namespace swarmctl::clients {

// The file's one line, without surrounding white space. It is an error if that is empty, or if the
// file is over 16 KiB. Errors never hold the content.
Result<std::string> ReadSecretFile(const std::string& path);

}  // namespace swarmctl::clients
