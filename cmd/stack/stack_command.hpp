#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl stack` and its subcommands. The one that runs sets `exit_code`.
void AddStackCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
