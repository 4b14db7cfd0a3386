#pragma once

#include <vector>

#include "planning/model/scheduler_model.hpp"

namespace swarmctl::planning {

// New tasks that a service needs.
struct Demand {
  ServiceIndex service;
  std::int64_t tasks;
};

// Swarm places the new tasks of several services in no fixed order, and breaks ties at random. So a
// plan that fits them all proves little: a small task may take the only gap that a large one needs.
//
// Returns, for each demand, whether its tasks find room however the others are placed. It errs on
// the side of no.
std::vector<bool> SureToFit(const SchedulerModel& model, const std::vector<Demand>& demands);
// The same, if only `nodes` may get tasks.
std::vector<bool> SureToFitOn(const SchedulerModel& model, const std::vector<Demand>& demands,
                              const NodeBits& nodes);

// The service of the first demand for which that is no.
std::optional<ServiceIndex> FirstUnsureToFit(const SchedulerModel& model,
                                             const std::vector<Demand>& demands);

}  // namespace swarmctl::planning
