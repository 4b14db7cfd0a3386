#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// Adds `top`, `move`, `pause`, `resume` and `agent`. Each stores its exit code when it has run.
void AddBalanceCommands(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
