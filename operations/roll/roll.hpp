#pragma once

#include "operations/roll/round_report.hpp"
#include "operations/roll/runner.hpp"

namespace swarmctl::operations {

struct RollCommand {
  planning::NodeSelection selection;
  state::Round settings;  // Only the fields that a command writes are used.
  RunnerOptions runner;
  std::function<void(const RoundPreview&)> show_plan;
  bool dry_run = false;
  bool yes = false;
};

struct Rolled {
  std::optional<RoundPreview> plan;
  Result<std::optional<RoundResult>> result;  // An error is a refusal, and nothing a dry run.
};

// Begins a round or resumes the open one, and runs it until it has ended or stopped.
Rolled Roll(clients::BlockingEngine& engine, const RollCommand& command, Console& console);
// Ends the open round or turn, and waits until its nodes are back.
Result<RoundResult> CancelRoll(clients::BlockingEngine& engine, bool yes, Console& console);

}  // namespace swarmctl::operations
