#pragma once

#include "planning/model/scheduler_model.hpp"
#include "planning/round/round_plan.hpp"

namespace swarmctl::planning {

// Why the services on a batch's nodes forbid taking them out, with one reason for a service at
// most. A forced round accepts an interruption, but not a start away from data that could have
// waited.
std::vector<std::string> ObstaclesOfServices(const SchedulerModel& model,
                                             const std::vector<ServiceIndex>& global_services,
                                             const state::Round& round, const Batch& batch);

}  // namespace swarmctl::planning
