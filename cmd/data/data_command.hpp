#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl data`, with `use`, `forget` and `prune`. If one runs, it sets `exit_code`.
void AddDataCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
