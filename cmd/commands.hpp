#pragma once

#include <optional>
#include <string>

#include "cmd/variables.hpp"

namespace swarmctl::cmd {

// Each returns the process's exit code.

int RunController(const Environment& environment);
// Reads the environment as RunController does, and opens no token and no socket.
int RunConfigCheck(const Environment& environment);

int RunPlan(const Environment& environment, const std::optional<std::string>& drain, bool as_json);

// These talk to the controller on this machine.
int RunHealthcheck(const Environment& environment);
int RunStatus(const Environment& environment, bool watch, bool as_json);
int RunRebalance(const Environment& environment, bool wait, bool as_json);
int RunCancelRebalance(const Environment& environment, bool as_json);
int RunDrain(const Environment& environment, const std::string& node, bool as_json);
int RunUndrain(const Environment& environment, const std::string& node, bool as_json);

}  // namespace swarmctl::cmd
