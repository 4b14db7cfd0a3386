#pragma once

#include "reconcilers/events/event.hpp"
#include "reconcilers/status.hpp"
#include "state/copies.hpp"

// What operators are told of a copy.
namespace swarmctl::reconcilers {

inline constexpr std::string_view kNoOwnImage =
    "the controller does not run as a Swarm service, so it does not know the image for its "
    "copiers; set SWARMCTL_IMAGE";

Status::Copy ReportOf(const state::Copy& copy, WallTime now);

// For each copy that has begun or ended with this change of the record.
std::vector<Event> EventsBetween(const state::Copies& before, const state::Copies& after,
                                 WallTime now);

}  // namespace swarmctl::reconcilers
