#include "state/rollback_marker.hpp"

namespace swarmctl::state {
namespace {

Result<json::object> OpenMarker(JsonView spec) {
  const auto label = spec["Labels"][kRollbackLabel];
  return label ? OpenRecord(kRollbackLabel, label.Text()) : json::object();
}

}  // namespace

json::object WithMarker(json::object spec, const RollbackMarker& marker) {
  SetLabel(spec, kRollbackLabel, SealRecord({{"saved", marker.saved}, {"engine", marker.engine}}));
  return spec;
}

json::object WithRollbackPolicy(json::object spec) {
  auto policy = JsonView(spec)["RollbackConfig"].Copy();
  auto replaced = JsonView(spec)["UpdateConfig"].Copy();
  if (policy.is_null() || policy == replaced) return spec;
  SetLabel(spec, kRollbackLabel, SealRecord({{"update_config", std::move(replaced)}}));
  spec["UpdateConfig"] = std::move(policy);
  return spec;
}

Result<RollbackMarker> ReadMarker(JsonView spec) {
  const auto opened = OpenMarker(spec);
  if (!opened) return opened.error();
  const JsonView fields(*opened);
  return RollbackMarker{fields["saved"].Integer(), fields["engine"].String()};
}

Result<void> RemoveMarker(json::object& spec) {
  const auto opened = OpenMarker(JsonView(spec));
  if (!opened) return opened.error();
  EraseLabel(spec, kRollbackLabel);
  const auto* replaced = opened->if_contains("update_config");
  // If the two differ, the owner has changed one since, and the policy is theirs.
  if (replaced == nullptr ||
      JsonView(spec)["UpdateConfig"].Object() != JsonView(spec)["RollbackConfig"].Object()) {
    return {};
  }
  if (replaced->is_null()) {
    spec.erase("UpdateConfig");
  } else {
    spec["UpdateConfig"] = *replaced;
  }
  return {};
}

}  // namespace swarmctl::state
