#include "clients/own_configs.hpp"

#include "clients/base64.hpp"
#include "state/labels.hpp"

namespace swarmctl::clients {
namespace {

std::string ConfigPath(std::string_view name) { return "/configs/" + PercentEncode(name); }

}  // namespace

EngineCall ReadConfigCall(std::string_view name) { return {.path = ConfigPath(name)}; }

Result<state::OwnConfig> ConfigFrom(const Result<json::value>& reply, std::string_view name,
                                    std::string_view label) {
  if (reply) return state::DecodeOwnConfig(JsonView(*reply), label);
  if (reply.error().kind == ErrorKind::kNotFound) return state::OwnConfig{std::string(name)};
  return reply.error();
}

EngineCall ListConfigsCall(std::string_view label) {
  return {.path = "/configs", .query = {Filter("label", {std::string(label)})}};
}

Result<std::vector<state::OwnConfig>> ConfigsFrom(const Result<json::value>& reply,
                                                  std::string_view label) {
  if (!reply) return reply.error();
  std::vector<state::OwnConfig> configs;
  for (const auto config : JsonView(*reply).Items())
    configs.push_back(state::DecodeOwnConfig(config, label));
  return configs;
}

EngineCall WriteConfigCall(const state::OwnConfig& read, std::string_view label,
                           const json::object& record) {
  json::object spec{{"Name", read.name}};
  state::SetLabel(spec, label, state::SealRecord(record));
  if (read.Exists()) {
    return {.method = "POST",
            .path = ConfigPath(read.name) + "/update",
            .query = {{"version", std::to_string(read.version)}},
            .body = std::move(spec)};
  }
  // Swarm refuses a config with no data.
  spec["Data"] = EncodeBase64("swarmctl keeps a record in this config's label.\n");
  return {.method = "POST", .path = "/configs/create", .body = std::move(spec)};
}

EngineCall RemoveConfigCall(std::string_view name) {
  return {.method = "DELETE", .path = ConfigPath(name)};
}

Engine::Edit EditOfRecord(
    std::string_view name, std::string_view label,
    std::function<Result<std::optional<json::object>>(const state::OwnConfig&)> edit) {
  return [name = std::string(name), label, edit = std::move(edit)](
             const Result<json::value>& read) -> Result<std::optional<EngineCall>> {
    const auto config = ConfigFrom(read, name, label);
    const auto record = config ? edit(*config) : config.error();
    if (!record) return record.error();
    return *record ? std::optional(WriteConfigCall(*config, label, **record)) : std::nullopt;
  };
}

}  // namespace swarmctl::clients
