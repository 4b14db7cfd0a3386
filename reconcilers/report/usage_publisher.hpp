#pragma once

#include "reconcilers/runtime/swarm_writer.hpp"
#include "state/usage.hpp"

namespace swarmctl::reconcilers {

// How far the agents' figures are from those that an operator is shown.
enum class UsageChange {
  kNone,    // No more than a steady program's own ups and downs.
  kDrift,   // Worth showing, but it can wait.
  kUrgent,  // A node or a large service is new, a node is silent, or its memory has leapt.
};
UsageChange CompareUsage(const state::Usage& published, const state::Usage& now);

// Keeps the agents' figures in Swarm, for `top` and `plan`. A write that fails is made good by a
// later one.
class UsagePublisher {
 public:
  UsagePublisher(Loop& loop, informers::ClusterInformer& cluster, SwarmWriter& writer)
      : loop_(loop), cluster_(cluster), writer_(writer) {}

  // Writes them if an operator would see a difference. Otherwise it only confirms the stored ones
  // before they expire.
  void Offer(std::shared_ptr<const state::Usage> usage);

 private:
  void WriteFigures(const state::OwnConfig& config, std::shared_ptr<const state::Usage> usage);
  void Confirm(const state::OwnConfig& config, WallTime time);

  Loop& loop_;
  informers::ClusterInformer& cluster_;
  SwarmWriter& writer_;
  std::shared_ptr<const state::Usage> published_ = std::make_shared<state::Usage>();
  Time confirmed_at_;  // A write of the figures counts too.
  Time next_urgent_write_;
  Time next_drift_write_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
