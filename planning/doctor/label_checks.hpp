#pragma once

#include "planning/doctor/facts.hpp"
#include "planning/doctor/finding.hpp"

// Labels that look like ours and do not do what their owner meant.
namespace swarmctl::planning {

Findings CheckServiceLabels(const state::Service& service, const TypedLabels& labels);
Findings CheckNodeLabels(const state::Store& store);

}  // namespace swarmctl::planning
