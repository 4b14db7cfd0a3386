#include "planning/balance/avoidance.hpp"

namespace swarmctl::planning {

void Avoidance::Apply(Time now, PassPolicy& policy) {
  for (auto* places : {&failed_, &left_}) {
    std::erase_if(*places, [&](const auto& entry) { return entry.second <= now; });
  }
  std::map<state::NodeId, int> failures;
  for (const auto& [place, until] : failed_) {
    policy.avoided[place] = SkipReason::kFailedOnNode;
    if (++failures[place.second] == kServicesToBlameNode) {
      policy.avoided_nodes[place.second] = SkipReason::kFailedOnNode;
    }
  }
  for (const auto& [place, until] : left_)
    policy.avoided.emplace(place, SkipReason::kMovedRecently);
}

}  // namespace swarmctl::planning
