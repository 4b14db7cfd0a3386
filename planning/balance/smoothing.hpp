#pragma once

#include "state/usage.hpp"

namespace swarmctl::planning {

// Smooths one node's readings over about a minute. The agent does this, so that a failover loses
// nothing.
class Smoother {
 public:
  // Each container is smoothed apart from the rest, so one that has stopped is gone at once.
  state::UsageReport Add(const state::UsageReport& reading, Time now);

 private:
  struct Series {
    state::Use use;
    Time first;
    Time last;

    void Add(const state::Use& sample, Time now);
  };

  std::optional<Series> rest_;  // What no container accounts for.
  std::map<state::ContainerId, Series> containers_;
};

}  // namespace swarmctl::planning
