#pragma once

#include <span>

namespace swarmctl::cmd {

// Runs the command that follows the program's name in `arguments`, and gives its exit code.
int RunCommandLine(std::span<const char* const> arguments);

}  // namespace swarmctl::cmd
