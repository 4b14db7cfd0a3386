#pragma once

#include "reconcilers/shared/swarm_writer.hpp"
#include "state/usage.hpp"

namespace swarmctl::reconcilers {

// Keeps the agents' figures in Swarm, for `top` and `plan`. A write that fails is made good by a
// later one.
class UsagePublisher {
 public:
  UsagePublisher(Loop& loop, informers::ClusterInformer& cluster, SwarmWriter& writer)
      : loop_(loop), cluster_(cluster), writer_(writer) {}

  // Writes them if an operator would see a difference, or if the stored ones are growing old.
  void Offer(std::shared_ptr<const state::Usage> usage);

 private:
  Loop& loop_;
  informers::ClusterInformer& cluster_;
  SwarmWriter& writer_;
  std::shared_ptr<const state::Usage> published_ = std::make_shared<state::Usage>();
  Time published_at_;
  Time next_write_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
