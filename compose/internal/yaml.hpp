#pragma once

#include <optional>

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

// The file's first document, with aliases and merge keys expanded. Nothing if it cannot be read to
// its end or is not a mapping.
std::optional<Node> ParseYaml(const Source& file, Report& report);

}  // namespace swarmctl::compose
