#pragma once

#include "reconcilers/events/event.hpp"
#include "reconcilers/status.hpp"
#include "state/round.hpp"

namespace swarmctl::reconcilers {

// All that the record says has happened. Every leader derives the same events, with the same
// subjects, so none is lost or told twice.
std::vector<Event> EventsOf(const state::Round& round);

// Adds an open round to the status, with a note for people.
void DescribeRound(const state::Round& round, Status& status);

}  // namespace swarmctl::reconcilers
