#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "state/ids.hpp"

namespace swarmctl::state {

// A service's previous spec, saved in a Swarm config because our writes replace the original. It
// holds environment values, so it must not go into a label.
struct SavedSpecId {
  ServiceId service;
  Version version = 0;  // Of the service, when this was its previous spec.
  auto operator<=>(const SavedSpecId&) const = default;
};

std::string ConfigName(const SavedSpecId& id);
json::object ConfigLabels(const SavedSpecId& id);
// Nothing if the config is not one of ours. One that belongs to a stack never is.
std::optional<SavedSpecId> DecodeSavedSpecId(JsonView config);

// The config's contents.
std::string SealSpec(const SavedSpecId& id, json::object spec);
Result<json::object> OpenSpec(const SavedSpecId& id, std::string_view contents);

}  // namespace swarmctl::state
