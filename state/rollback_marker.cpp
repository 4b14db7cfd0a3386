#include "state/rollback_marker.hpp"

namespace swarmctl::state {
namespace {

Result<json::object> OpenMarker(JsonView spec) {
  const auto label = spec["Labels"][kRollbackLabel];
  return label ? OpenRecord(kRollbackLabel, label.Text()) : json::object();
}

// Field by field, because one that no longer has our value was set by the owner meanwhile.
json::object WithoutPolicy(json::object live, JsonView ours, JsonView replaced) {
  const auto before = live;
  for (const auto side : {ours, replaced}) {
    for (const auto& field : side.Object()) {
      const auto key = field.key();
      if (JsonView(before)[key].Copy() != ours[key].Copy()) continue;
      live.erase(key);
      if (replaced[key]) live[key] = replaced[key].Copy();
    }
  }
  // Swarm's default. In a written policy, absent means all at once.
  if (!replaced && !live.empty()) live.emplace("Parallelism", 1);
  return live;
}

}  // namespace

json::object WithMarker(json::object spec, const RollbackMarker& marker) {
  SetLabel(spec, kRollbackLabel, SealRecord({{"saved", marker.saved}, {"engine", marker.engine}}));
  return spec;
}

json::object WithEarlyMarker(json::object spec, const RollbackMarker& marker) {
  SetLabel(spec, kRollbackLabel,
           SealRecord({{"saved", marker.saved}, {"engine", marker.engine}, {"early", true}}));
  return spec;
}

bool HasEarlyMarker(JsonView spec) {
  const auto opened = OpenMarker(spec);
  return opened && opened->contains("early");
}

json::object WithRollbackPolicy(json::object spec) {
  auto policy = JsonView(spec)["RollbackConfig"].Copy();
  auto replaced = JsonView(spec)["UpdateConfig"].Copy();
  if (policy.is_null() || policy == replaced) return spec;
  SetLabel(spec, kRollbackLabel,
           SealRecord({{"update_config", std::move(replaced)}, {"policy", policy}}));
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
  if (!opened->contains("update_config")) return {};
  const JsonView fields(*opened);
  auto config = WithoutPolicy(JsonView(spec)["UpdateConfig"].Object(), fields["policy"],
                              fields["update_config"]);
  if (config.empty()) {
    spec.erase("UpdateConfig");
  } else {
    spec["UpdateConfig"] = std::move(config);
  }
  return {};
}

}  // namespace swarmctl::state
