#pragma once

#include "operations/config/engine_choice.hpp"

namespace swarmctl::cmd {

// Adds `roll`, which stores its exit code when it has run.
void AddRollCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
