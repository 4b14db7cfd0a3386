#pragma once

#include <string_view>

namespace swarmctl::stack {

// Swarm expands Go templates in a service's hostname, variables and mounts, and refuses the service
// if one fails. This is true only where that is sure: for braces that are never closed, an empty
// action, or one that begins with a field or a function that Swarm does not have.
bool IsBrokenTemplate(std::string_view text);

}  // namespace swarmctl::stack
