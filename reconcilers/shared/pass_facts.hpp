#pragma once

#include "planning/model/admission.hpp"
#include "reconcilers/shared/drains.hpp"
#include "reconcilers/shared/orders.hpp"

namespace swarmctl::reconcilers {

// What only the leader knows, for Admit. The pass and the service reconciler both start from this.
inline planning::AdmissionFacts PassFacts(const planning::Settings& settings, const Orders& orders,
                                          const Drains& drains) {
  auto facts = planning::FactsFrom(settings);
  facts.allow_interruption = facts.allow_interruption && !orders.ForRound();
  facts.cancelled = orders.Cancelled();
  facts.draining = drains.Any();
  return facts;
}

}  // namespace swarmctl::reconcilers
