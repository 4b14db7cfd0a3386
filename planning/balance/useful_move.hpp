#pragma once

#include <optional>

#include "planning/balance/load_model.hpp"

namespace swarmctl::planning {

// The move would put the service's replicas closer together, on nodes or in its spread preferences.
inline bool Gathers(const SchedulerModel& model, ServiceIndex service, NodeIndex from,
                    NodeIndex to) {
  return model.CountOn(service, to) >= model.CountOn(service, from) ||
         model.SpreadChange(service, from, to) > 0;
}

// A move that would even out the nodes if no rule stood in its way. It tells a cluster that is
// balanced from one that a pass could not balance.
struct UsefulMove {
  NodeIndex from;
  NodeIndex to;
  bool gathers;
};

// To the emptiest node. One that does not gather the service's replicas is preferred.
std::optional<UsefulMove> FindUsefulMove(const SchedulerModel& model, const LoadModel& loads,
                                         ServiceIndex service);

}  // namespace swarmctl::planning
