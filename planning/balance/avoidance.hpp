#pragma once

#include <map>

#include "base/time.hpp"
#include "planning/balance/policy.hpp"

namespace swarmctl::planning {

// Where passes should not send tasks for a while.
class Avoidance {
 public:
  static constexpr Duration kAfterFailure = std::chrono::minutes(10);
  // One bad image must not shut a good node; this many services failing there point at the node.
  static constexpr int kServicesToBlameNode = 3;

  void Failed(const ServiceOnNode& place, Time now) { failed_[place] = now + kAfterFailure; }
  // Keeps a task from being sent back because of a sample that lags more than the settings say.
  void Left(const ServiceOnNode& place, Time until) { left_[place] = until; }

  // Adds what still holds to the policy, and forgets the rest.
  void Apply(Time now, PassPolicy& policy);

 private:
  std::map<ServiceOnNode, Time> failed_;
  std::map<ServiceOnNode, Time> left_;
};

}  // namespace swarmctl::planning
