#pragma once

#include "operations/config/engine_choice.hpp"

namespace swarmctl::cmd {

// Adds `top`, `move`, `pause`, `resume` and `agent`. Each stores its exit code when it has run.
void AddBalanceCommands(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
