#pragma once

#include <optional>
#include <vector>

#include "clients/engine.hpp"
#include "state/own_config.hpp"

namespace swarmctl::clients {

// The calls that read and write the configs in which we keep records, and what their replies mean.
// `label` is the one that holds the record.

EngineCall ReadConfigCall(std::string_view name);
// A config that is missing is no error: it has no version.
Result<state::OwnConfig> ConfigFrom(const Result<json::value>& reply, std::string_view name,
                                    std::string_view label);

EngineCall ListConfigsCall(std::string_view label);
Result<std::vector<state::OwnConfig>> ConfigsFrom(const Result<json::value>& reply,
                                                  std::string_view label);

// Creates or updates. The call fails unless the config is still as it was read.
EngineCall WriteConfigCall(const state::OwnConfig& read, std::string_view label,
                           const json::object& record);

EngineCall RemoveConfigCall(std::string_view name);
// For Engine::Update. `edit` gives the config's new record.
Engine::Edit EditOfRecord(
    std::string_view name, std::string_view label,
    std::function<Result<std::optional<json::object>>(const state::OwnConfig&)> edit);

}  // namespace swarmctl::clients
