#include "state/saved_spec.hpp"

#include <fmt/core.h>

#include "state/labels.hpp"

namespace swarmctl::state {

std::string ConfigName(const SavedSpecId& id) {
  return fmt::format("swarmctl-rollback-{}-{}", id.service.text, id.version);
}

json::object ConfigLabels(const SavedSpecId& id) {
  return {{kRollbackLabel, SealRecord({{"service", id.service.text}, {"saved", id.version}})}};
}

std::optional<SavedSpecId> DecodeSavedSpecId(JsonView config) {
  const auto labels = config["Spec"]["Labels"];
  const auto record = OpenRecord(kRollbackLabel, labels[kRollbackLabel].Text());
  if (!record || labels["com.docker.stack.namespace"]) return std::nullopt;
  const JsonView fields(*record);
  SavedSpecId id{{fields["service"].String()}, fields["saved"].Integer()};
  if (config["Spec"]["Name"].Text() != ConfigName(id)) return std::nullopt;
  return id;
}

std::string SealSpec(const SavedSpecId& id, json::object spec) {
  return SealRecord({{"service", id.service.text}, {"spec", std::move(spec)}});
}

Result<json::object> OpenSpec(const SavedSpecId& id, std::string_view contents) {
  // The parser's own error might quote the spec.
  const auto record = OpenRecord(kRollbackLabel, contents);
  const auto fields = record ? JsonView(*record) : JsonView();
  if (fields["service"].Text() != id.service.text || !fields["spec"]["TaskTemplate"]) {
    return Error{
        fmt::format("the config {} holds no spec of it that this version can read", ConfigName(id)),
        ErrorKind::kInvalid};
  }
  return fields["spec"].Object();
}

}  // namespace swarmctl::state
