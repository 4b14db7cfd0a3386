#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl ui`, which sets `exit_code` if it cannot start, and otherwise ends the process itself.
void AddUiCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
