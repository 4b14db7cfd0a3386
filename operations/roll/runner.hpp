#pragma once

#include <functional>
#include <memory>

#include "clients/blocking_engine.hpp"
#include "operations/console.hpp"
#include "state/node.hpp"
#include "state/round.hpp"

namespace swarmctl::operations {

// The operator's command, running for one node. It is left running if this is destroyed first.
class NodeCommand {
 public:
  virtual ~NodeCommand() = default;
  // Nothing while it runs.
  virtual std::optional<int> ExitCode() = 0;
  // These are of all that it has started, even once it has exited itself.
  virtual bool AnyProcessLeft() const = 0;
  virtual void Signal(int signal) const = 0;
};
using StartCommand = std::function<Result<std::unique_ptr<NodeCommand>>(const state::Node&)>;

// Runs it under /bin/sh, with NODE_ID, NODE_HOSTNAME and NODE_ADDRESS set.
StartCommand InShell(std::string command);

struct RunnerOptions {
  StartCommand start;
  Duration command_timeout = std::chrono::hours(1);
  std::function<void(const state::Round&)> show;  // Given the record each time that it is read.
};

// Nothing if there has never been a round.
Result<std::optional<state::Round>> ReadRound(clients::BlockingEngine& engine);

// Runs the command for each node that the leader has emptied, until the round has ended or stopped.
// `round` has just been written, with this process as its runner. Gives the record as last seen;
// its `stopped` also tells of a failure that could not be written.
state::Round RunRound(clients::BlockingEngine& engine, state::Round round,
                      const RunnerOptions& options, Console& console);

// Waits until the leader has ended a round that has been cancelled.
Result<state::Round> AwaitCancellation(clients::BlockingEngine& engine, state::Round round);

}  // namespace swarmctl::operations
