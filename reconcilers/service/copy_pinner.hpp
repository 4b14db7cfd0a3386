#pragma once

#include "reconcilers/service/pinner.hpp"

namespace swarmctl::reconcilers {

// Holds a service as its copy's step asks, or off a node that is being opened for a copier. Says
// whether it has used the reconcile.
bool PinForCopy(const ServiceInputs& in, Pinner& pinner, const FreshService& fresh);

}  // namespace swarmctl::reconcilers
