#pragma once

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

// A service's env_file, read as Docker's CLI does: a value is all that follows the "=", quotes
// included. A name alone takes its value from `known`. `report` keeps a view of the file's name.
Variables ParseServiceEnvFile(const Source& file, const Variables& known, Report& report);

}  // namespace swarmctl::compose
