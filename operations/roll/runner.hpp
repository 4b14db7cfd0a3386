#pragma once

#include <functional>

#include "operations/roll/round_link.hpp"

namespace swarmctl::cmd {

struct RunnerOptions {
  std::string command;
  Duration command_timeout{};
  std::function<void(const state::Round&)> show;  // Given the record each time that it is read.
};

// Runs the command for each node that the leader has emptied, until the round has ended or stopped.
// `round` has just been written, with this process as its runner. Gives the record as last seen;
// its `stopped` also tells of a failure that could not be written.
state::Round RunRound(RoundLink& link, state::Round round, const RunnerOptions& options);

// Waits until the leader has ended a round that has been cancelled.
Result<state::Round> AwaitCancellation(RoundLink& link, state::Round round);

}  // namespace swarmctl::cmd
