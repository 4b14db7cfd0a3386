#pragma once

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

// A service's env_file, read as Docker's CLI does: a value is all that follows the "=", quotes
// included. A name alone takes its value from `known`. `report` keeps a view of the file's name.
// It warns of what Compose would strip, unless the file was declared `raw`.
Variables ParseServiceEnvFile(const Source& file, const Variables& known, bool raw, Report& report);

// A service's env_file, read as Compose does. It has ParseVariables' syntax, but a name alone takes
// its value from `known`, and a reference to a variable that is not set is only a warning.
Variables ParseComposeEnvFile(const Source& file, const Variables& known,
                              const Variables& earlier_files, Report& report);

}  // namespace swarmctl::compose
