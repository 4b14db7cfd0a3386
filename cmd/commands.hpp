#pragma once

#include <string>
#include <vector>

#include "cmd/variables.hpp"
#include "planning/drain/options.hpp"

namespace swarmctl::cmd {

// Each returns the process's exit code.

int RunController(const Environment& environment);
// Reads the environment as RunController does, and opens no token and no socket.
int RunConfigCheck(const Environment& environment);

// With `check`, a drain that is not safe is a failure.
int RunPlan(const Environment& environment, const std::vector<std::string>& drain,
            const planning::DrainOptions& options, bool check, bool as_json);

// These talk to the controller on this machine.
int RunHealthcheck(const Environment& environment);
int RunStatus(const Environment& environment, bool watch, bool as_json);
int RunRebalance(const Environment& environment, bool wait, bool as_json);
int RunCancelRebalance(const Environment& environment, bool as_json);
// With `yes` it asks nothing, even on a terminal.
int RunDrain(const Environment& environment, const std::vector<std::string>& nodes,
             const planning::DrainOptions& options, bool yes, bool as_json);
int RunUndrain(const Environment& environment, const std::string& node, bool as_json);

}  // namespace swarmctl::cmd
