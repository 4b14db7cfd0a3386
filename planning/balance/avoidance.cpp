#include "planning/balance/avoidance.hpp"

namespace swarmctl::reconcilers {

void Avoidance::Apply(Time now, Policy& policy) {
  for (auto* seats : {&failed_, &left_}) {
    std::erase_if(*seats, [&](const auto& entry) { return entry.second <= now; });
    for (const auto& [seat, until] : *seats) policy.avoided_seats.insert(seat);
  }
  std::map<state::NodeId, int> failures;
  for (const auto& [seat, until] : failed_) {
    if (++failures[seat.second] == kServicesToBlameNode) policy.avoided_nodes.insert(seat.second);
  }
}

}  // namespace swarmctl::reconcilers
