#pragma once

#include <optional>
#include <span>
#include <string>

#include "copier/place.hpp"

// What the receiver does to a place outside its own staging folder.
namespace swarmctl::copier {

// Fails if a place has any data.
void CheckVacant(std::span<const Place> places);

// Creates the staging folder, and deletes those of other copies.
Fd OpenStaging(const Place& place, const std::string& id);

// Fails unless there is room for what `needs` has more than the staging folders.
void CheckRoom(std::span<const Place> places, std::span<const Fd> stagings,
               std::span<const Usage> needs);

// Records durably that the staged copy is complete. Nothing has moved before that.
void DecideToPlace(std::span<const Place> places, std::span<const Fd> stagings,
                   const std::string& order);

// If that was decided, also by a receiver that was then killed, does it and returns the order.
std::optional<std::string> PlaceIfDecided(std::span<const Place> places, const std::string& id);

}  // namespace swarmctl::copier
