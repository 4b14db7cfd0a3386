#pragma once

#include <functional>
#include <vector>

#include "planning/model/slots.hpp"

namespace swarmctl::reconcilers {

// What taking `surplus` replicas off a service would do. Swarm removes doomed slots first and then
// chooses for itself, so each figure is the worst that it might do.
struct Shedding {
  std::int64_t needed = 0;  // How many victims must be doomed for all to go as meant.
  std::int64_t doomed = 0;  // How many are.
  bool wrong_doomed = false;
  std::int64_t ready_if_now = 0;     // Ready tasks left by scaling down now,
  std::int64_t ready_if_marked = 0;  // and by marking `needed` victims first.
  std::vector<state::NodeId> nodes;  // Of the victims that are not doomed yet.
  bool bystanders = false;           // Those nodes hold ready tasks that are to stay.
};

// Victims are the slots that may go. A doomed slot that serves nobody is always one.
Shedding AssessShedding(const std::vector<Slot>& slots, std::int64_t surplus,
                        const std::function<bool(const Slot&)>& is_victim);

}  // namespace swarmctl::reconcilers
