#pragma once

#include "planning/drain/drain_plan.hpp"
#include "planning/drain/room.hpp"

// Keeping a drain's new tasks off the nodes that a round has yet to restart. Each of these leaves
// the model as it was.
namespace swarmctl::planning {

// Which demands may be steered: those that are sure to fit on the other nodes. None may if there
// is nothing to avoid.
std::vector<bool> SureToFitElsewhere(const SchedulerModel& model,
                                     const std::vector<Demand>& demands, const NodeBits& avoided);

// No edits if the service may not be steered, or if that would not help.
PlacementEdits SteerAway(const SchedulerModel& model, ServiceIndex service,
                         const NodeBits& avoided);

// Steering costs a trial, so it is dropped for a service whose tasks would miss the avoided nodes
// even if Swarm placed them after all the others. The model must have the plan's moves in it.
void DropNeedlessSteering(SchedulerModel& model, const NodeBits& avoided, DrainPlan& drain);

}  // namespace swarmctl::planning
