#include "planning/balance/avoidance.hpp"

namespace swarmctl::reconcilers {

void Avoidance::Apply(Time now, PassPolicy& policy) {
  for (auto* places : {&failed_, &left_}) {
    std::erase_if(*places, [&](const auto& entry) { return entry.second <= now; });
    for (const auto& [place, until] : *places) policy.avoided.insert(place);
  }
  std::map<state::NodeId, int> failures;
  for (const auto& [place, until] : failed_) {
    if (++failures[place.second] == kServicesToBlameNode) policy.avoided_nodes.insert(place.second);
  }
}

}  // namespace swarmctl::reconcilers
