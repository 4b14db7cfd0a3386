#include "reconcilers/work/holds.hpp"

#include <algorithm>

namespace swarmctl::reconcilers {

void Holds::Set(const state::ServiceId& service, Request request) {
  const auto before = requests_.contains(service) ? requests_.at(service) : Request();
  if (before == request) return;
  for (const auto& node : before.nodes) queues_.Wake(node);
  for (const auto& node : request.nodes) queues_.Wake(node);
  requests_.erase(service);
  if (!request.nodes.empty()) requests_[service] = std::move(request);
}

bool Holds::Excluded(const state::NodeId& node) const {
  return std::ranges::any_of(requests_,
                             [&](auto& entry) { return entry.second.nodes.contains(node); });
}

bool Holds::WantsPause(const state::NodeId& node) const {
  return std::ranges::any_of(requests_, [&](auto& entry) {
    return entry.second.pause && entry.second.nodes.contains(node);
  });
}

}  // namespace swarmctl::reconcilers
