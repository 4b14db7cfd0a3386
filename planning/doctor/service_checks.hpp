#pragma once

#include "planning/doctor/finding.hpp"
#include "planning/model/scheduler_model.hpp"
#include "planning/settings.hpp"

namespace swarmctl::planning {

// Its owner's constraints leave its tasks no other node, even if a new worker joins.
bool TiedToItsNodes(const SchedulerModel& model, ServiceIndex service);

// What would harm the service wherever it moves to, however much room there is.
Findings CheckService(const SchedulerModel& model, ServiceIndex service,
                      const state::Labels& labels, const Settings& settings);

}  // namespace swarmctl::planning
