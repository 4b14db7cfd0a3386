#pragma once

#include "reconcilers/runtime/queues.hpp"
#include "reconcilers/runtime/swarm_writer.hpp"
#include "state/pacing.hpp"

namespace swarmctl::reconcilers {

// Keeps the pause, the spent budget and the age of an imbalance in Swarm. Each change is stored
// before it is acted on, so the next leader knows all that this one did.
class PacingKeeper {
 public:
  PacingKeeper(Loop& loop, informers::ClusterInformer& cluster, SwarmWriter& writer, Queues queues)
      : loop_(loop), cluster_(cluster), writer_(writer), queues_(queues) {}

  // Reads the record, and keeps trying until that succeeds.
  void Load();
  // Nothing automatic may start while this is not empty, since there may be a pause.
  const std::string& WhyUnknown() const { return why_unknown_; }
  const state::Pacing& Record() const { return record_; }

  // Applies `edit` to the record as just read. It may be applied more than once.
  void Edit(std::function<void(state::Pacing&)> edit, std::stop_token stop, Callback<void> then,
            int tries = 3);

 private:
  Result<void> Take(const Result<state::OwnConfig>& config);

  Loop& loop_;
  informers::ClusterInformer& cluster_;
  SwarmWriter& writer_;
  Queues queues_;
  state::Pacing record_;
  state::Version oldest_true_ = 0;  // A reading of an earlier version is out of date.
  std::string why_unknown_ = "it has not been read yet";
  int failures_ = 0;
  Scope retry_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
