#pragma once

#include "reconcilers/service/fresh_service.hpp"
#include "reconcilers/service/service_inputs.hpp"

namespace swarmctl::reconcilers {

// Whether Swarm shows the order's force-update as written.
bool ForceUpdateWritten(const state::Service& service, const Order& order);

// `saved` names the copy of the service's previous spec.
void WriteForceUpdate(const ServiceInputs& in, const FreshService& fresh, const Order& order,
                      state::Version saved);

// Ends the order once its update has converged, failed or run out of time.
void FollowForceUpdate(const ServiceInputs& in, const FreshService& fresh, const Order& order,
                       bool cleaning_up);

}  // namespace swarmctl::reconcilers
