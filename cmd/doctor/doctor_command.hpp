#pragma once

#include "operations/config/engine_choice.hpp"

namespace swarmctl::cmd {

// `swarmctl doctor`. If it runs, it sets `exit_code`.
void AddDoctorCommand(CLI::App& app, int& exit_code);

}  // namespace swarmctl::cmd
