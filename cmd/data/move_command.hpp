#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl move`, and the copier that its temporary services run. If one runs, it sets
// `exit_code`.
void AddMoveCommands(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
