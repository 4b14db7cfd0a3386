#pragma once

#include "cmd/commands.hpp"
#include "planning/round/round_plan.hpp"

namespace swarmctl::cmd {

struct RollRequest {
  planning::NodeSelection selection;
  state::Round settings;  // Only the fields that a command writes are used.
  std::string command;
  Duration command_timeout = std::chrono::hours(1);
  bool dry_run = false;
  bool yes = false;
};

// Each returns the process's exit code.
int RunRoll(const Invocation& call, const RollRequest& request);
int RunCancelRoll(const Invocation& call, bool yes);

}  // namespace swarmctl::cmd
