#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace swarmctl::cmd {

// `swarmctl doctor`. If it runs, it sets `exit_code`.
void AddDoctorCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
