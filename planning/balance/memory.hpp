#pragma once

#include <map>
#include <set>

#include "base/time.hpp"
#include "planning/model/plan.hpp"

namespace swarmctl::planning {

// The samples of active workers. A worker without one is left out, unless it is empty or among
// `newcomers`: then it is taken to use what as many tasks use elsewhere. Empty if none has one.
// Without `may_guess` it is always left out.
MemoryUse WorkerMemory(const state::Store& store, const MemoryUse& samples,
                       const std::set<state::NodeId>& newcomers, bool may_guess = true);

double VarianceOf(const MemoryUse& use);

std::set<state::NodeId> Hottest(const MemoryUse& use, int count);

// Samples lag, and nothing tells whether one shows a move yet. Correcting a sample could count the
// move twice, so a node that a move has touched keeps our own estimate until the lag has passed.
class MemoryEstimates {
 public:
  explicit MemoryEstimates(Duration lag) : lag_(lag) {}

  // `samples`, with our estimates in place of those that may be behind.
  MemoryUse Overlay(MemoryUse samples, Time now) const;

  // `use` is the figures that the move was planned on.
  void Begin(const Move& move, const MemoryUse& use, const state::Store& store, Time now);
  // `placed_on` is empty if the task stayed.
  void End(const Move& move, const state::NodeId& placed_on, const MemoryUse& use,
           const state::Store& store, Time now);

 private:
  struct Estimate {
    double percent = 0;
    int open_moves = 0;
    Time until;

    bool Holds(Time now) const { return open_moves > 0 || now < until; }
  };
  void Adjust(const state::NodeId& node, double bytes, int open_moves, const MemoryUse& use,
              const state::Store& store, Time now);

  Duration lag_;
  std::map<state::NodeId, Estimate> estimates_;
};

}  // namespace swarmctl::planning
