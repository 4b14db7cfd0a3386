#pragma once

#include <set>

#include "reconcilers/work/drains.hpp"

namespace swarmctl::reconcilers {

// The services whose move is under way. One that waits for its owner's rollout is not among them,
// since that may never end. Passes and drains wait for these, so both are woken when one ends.
class MovesUnderWay {
 public:
  MovesUnderWay(Queues queues, const Drains& drains) : queues_(queues), drains_(drains) {}

  // For the service reconciler.
  void Set(const state::ServiceId& service, bool moving) {
    if (moving) {
      services_.insert(service);
    } else if (services_.erase(service) > 0) {
      queues_.WakePass();
      for (const auto& [node, work] : drains_.All()) queues_.Wake(node);
    }
  }

  const std::set<state::ServiceId>& Services() const { return services_; }
  bool Has(const state::ServiceId& service) const { return services_.contains(service); }

 private:
  Queues queues_;
  const Drains& drains_;
  std::set<state::ServiceId> services_;
};

}  // namespace swarmctl::reconcilers
