#pragma once

#include <functional>

#include "reconcilers/runtime/swarm_writer.hpp"
#include "state/copies.hpp"

namespace swarmctl::reconcilers {

// Keeps the record of copies in Swarm. Others act only on what has been stored, so the next leader
// knows all that this one may have done.
class CopyKeeper {
 public:
  struct Hooks {
    std::function<void()> changed;
    std::function<void()> wake;  // Asks the copy reconciler to look.
  };
  CopyKeeper(Loop& loop, informers::ClusterInformer& cluster, SwarmWriter& writer, Hooks hooks)
      : loop_(loop), cluster_(cluster), writer_(writer), hooks_(std::move(hooks)) {}

  const state::Copies& Record() const { return record_; }
  // A reading has ended, well or not.
  bool Tried() const { return tried_; }
  // When the last good one began.
  std::optional<WallTime> ReadAt() const { return read_at_; }
  void Wake() const { hooks_.wake(); }

  void Read(std::stop_token stop, Callback<void> then);
  // Stores what `edit` makes of the record as just read. It may be asked more than once.
  using Edit = std::function<Result<state::Copies>(state::Copies)>;
  void Update(const Edit& edit, std::stop_token stop, Callback<void> then);

  // The copies that have yet to take a service off the node, or to prove that they have.
  std::vector<const state::Copy*> Leaving(const state::NodeId& node) const;

 private:
  Result<void> Take(const Result<state::OwnConfig>& config);
  void Set(state::Copies record, state::Version version);

  Loop& loop_;
  informers::ClusterInformer& cluster_;
  SwarmWriter& writer_;
  Hooks hooks_;
  state::Copies record_;
  state::Version oldest_true_ = 0;  // A reading of an earlier version is out of date.
  bool tried_ = false;
  std::optional<WallTime> read_at_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
