#pragma once

#include "stack/live/reading.hpp"
#include "state/round.hpp"
#include "state/store.hpp"

namespace swarmctl::cmd {

// A command's way to the round's record, and to the nodes, through any manager.
class RoundLink {
 public:
  explicit RoundLink(const clients::DockerHost& host) : connection_(clients::Connect(host)) {}

  // Nothing if there has never been a round.
  Result<std::optional<state::Round>> Read();
  // Succeeds only if the record is still as it was last read.
  Result<void> Write(const state::Round& round);
  // A store with no services.
  Result<state::Store> ListNodes();
  Result<void> Activate(const state::NodeId& node);

  stack::BlockingEngine& Engine() { return engine_; }

 private:
  std::shared_ptr<stack::BlockingEngine> connection_;
  stack::BlockingEngine& engine_ = *connection_;
  state::OwnConfig config_;
};

}  // namespace swarmctl::cmd
