#pragma once

#include <optional>
#include <string>

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

// Where the node's relative paths start, and the variables that it sees.
const std::string& DirectoryOf(const Node& node, const Manifest& manifest);
const Variables& VariablesOf(const Node& node, const Manifest& manifest);

// Reads the file that `path` names, if the policy allows it. The result's name is the absolute
// path. An `optional` file that does not exist reads as empty.
std::optional<Source> ReadNamedFile(const Node& path, std::size_t most_bytes,
                                    const Manifest& manifest, Report& report,
                                    bool optional = false);

}  // namespace swarmctl::compose
