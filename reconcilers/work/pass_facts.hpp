#pragma once

#include "planning/model/admission.hpp"
#include "reconcilers/work/drains.hpp"
#include "reconcilers/work/move_queue.hpp"
#include "reconcilers/work/pacing_keeper.hpp"

namespace swarmctl::reconcilers {

// What only the leader knows, for Admit. The pass and the service reconciler both start from this.
inline planning::AdmissionFacts PassFacts(const planning::Settings& settings,
                                          const MoveQueue& intents, const Drains& drains,
                                          const PacingKeeper& pacing, WallTime now) {
  using planning::Trigger;
  auto facts = planning::FactsFrom(settings);
  // A round has shown its interruptions beforehand, so its pass adds none.
  if (intents.Trigger() == Trigger::kRound) facts.allow_interruption = false;
  facts.cancelled = intents.Cancelled();
  facts.draining = drains.Any();
  if (IsAutomatic(intents.Trigger()))
    facts.rules = RulesAt(now, settings, pacing.Record(), intents.Trigger() == Trigger::kImbalance);
  return facts;
}

}  // namespace swarmctl::reconcilers
