#pragma once

#include "reconcilers/service/fresh_service.hpp"

namespace swarmctl::reconcilers {

// Whether Swarm shows the order's force-update as written.
bool ForceUpdateLanded(const state::Service& service, const Order& order);

void WriteForceUpdate(const FreshService& fresh, Order& order, const telemetry::Log& log);

// Hands in the order once its update has converged, failed or run out of time.
void FollowForceUpdate(const FreshService& fresh, const Order& order);

}  // namespace swarmctl::reconcilers
