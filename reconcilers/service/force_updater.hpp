#pragma once

#include "reconcilers/service/fresh_service.hpp"
#include "reconcilers/service/service_inputs.hpp"

namespace swarmctl::reconcilers {

// Whether Swarm shows the intent's force-update as written.
bool ForceUpdateWritten(const state::Service& service, const OpenIntent& intent);

// `saved` names the copy of the service's previous spec.
void WriteForceUpdate(const ServiceInputs& in, const FreshService& fresh, OpenIntent& intent,
                      state::Version saved);

// Ends the intent once its update has converged, failed or run out of time.
void FollowForceUpdate(const ServiceInputs& in, const FreshService& fresh, OpenIntent& intent,
                       bool cleaning_up);

}  // namespace swarmctl::reconcilers
