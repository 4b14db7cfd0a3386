#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl install`, `uninstall` and `drain-token`. The one that runs sets `exit_code`.
void AddInstallCommands(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
