#include "state/spec_edits.hpp"

#include <algorithm>
#include <array>

namespace swarmctl::state {
namespace {

constexpr Duration kStall = std::chrono::hours(1);
constexpr std::array kRolloutPolicies{"UpdateConfig", "RollbackConfig"};

json::value NoSuchPlatform() { return json::object{{"Architecture", "swarmctl"}, {"OS", "none"}}; }

json::array ConstraintsOf(const SpecEdits& edits) {
  json::array constraints;
  for (const auto& node : edits.excluded) constraints.emplace_back("node.id!=" + node.text);
  if (!edits.pinned.Empty()) constraints.emplace_back("node.id==" + edits.pinned.text);
  return constraints;
}

json::object UpdaterFields(const SpecEdits::Updater& updater) {
  json::object fields{{"Parallelism", updater.parallelism},
                      {"FailureAction", "pause"},
                      {"Order", updater.start_first ? "start-first" : "stop-first"}};
  if (updater.stall) fields["Delay"] = kStall.count();
  return fields;
}

void Restore(json::object& parent, std::string_view key, JsonView value) {
  if (value) {
    parent[key] = value.Copy();
  } else {
    parent.erase(key);
  }
}

// Removes the last copy of `item`, and the list too once it is empty. Says if it was there.
bool RemoveLast(json::object& parent, std::string_view key, const json::value& item) {
  auto* field = parent.if_contains(key);
  auto* list = field == nullptr ? nullptr : field->if_array();
  if (list == nullptr) return false;
  const auto found = std::find(list->rbegin(), list->rend(), item);
  if (found == list->rend()) return false;
  list->erase(std::next(found).base());
  if (list->empty()) parent.erase(key);
  return true;
}

void UndoUpdater(const SpecEdits::Updater& updater, JsonView was, json::object& spec) {
  if (!JsonView(spec)["UpdateConfig"]) return;
  auto& config = ObjectAt(spec, "UpdateConfig");
  for (const auto& ours : UpdaterFields(updater)) {
    const auto* live = config.if_contains(ours.key());
    if (live != nullptr && *live == ours.value()) Restore(config, ours.key(), was[ours.key()]);
  }
  if (was) return;
  // The Engine fills in zeroes for the fields that we did not send.
  const auto is_zero = [](const auto& field) {
    return field.value().is_number() && JsonView(field.value()).Number() == 0;
  };
  if (std::ranges::all_of(config, is_zero)) {
    spec.erase("UpdateConfig");
  } else {
    config.emplace("Parallelism", 1);  // Swarm's default; in a written policy, absent means all.
  }
}

}  // namespace

json::object& EnsurePlacement(json::object& spec) {
  return ObjectAt(ObjectAt(spec, "TaskTemplate"), "Placement");
}

json::object ApplyEdits(const SpecEdits& edits, json::object& spec) {
  json::object replaced;
  auto& placement = EnsurePlacement(spec);
  if (const auto ours = ConstraintsOf(edits); !ours.empty()) {
    auto constraints = JsonView(placement)["Constraints"].Array();
    constraints.insert(constraints.end(), ours.begin(), ours.end());
    placement["Constraints"] = std::move(constraints);
  }
  if (edits.most_per_node) {
    Restore(replaced, "MaxReplicas", JsonView(placement)["MaxReplicas"]);
    placement["MaxReplicas"] = *edits.most_per_node;
  }
  if (edits.unplaceable) {
    Restore(replaced, "Platforms", JsonView(placement)["Platforms"]);
    placement["Platforms"].emplace_array().push_back(NoSuchPlatform());
  }
  if (edits.ignore_spread) {
    Restore(replaced, "Preferences", JsonView(placement)["Preferences"]);
    placement.erase("Preferences");
  }
  if (edits.updater) {
    Restore(replaced, "UpdateConfig", JsonView(spec)["UpdateConfig"]);
    auto& config = ObjectAt(spec, "UpdateConfig");
    for (const auto& field : UpdaterFields(*edits.updater)) config[field.key()] = field.value();
  }
  for (const auto* policy : kRolloutPolicies) {
    if (!edits.stop_first || JsonView(spec)[policy]["Order"].Text() != "start-first") continue;
    ObjectAt(replaced, "StartFirst")[policy] = true;
    ObjectAt(spec, policy)["Order"] = "stop-first";
  }
  return replaced;
}

void UndoEdits(const SpecEdits& edits, JsonView replaced, json::object& spec) {
  auto& placement = EnsurePlacement(spec);
  for (const auto& ours : ConstraintsOf(edits)) RemoveLast(placement, "Constraints", ours);
  if (edits.most_per_node == JsonView(placement)["MaxReplicas"].Integer())
    Restore(placement, "MaxReplicas", replaced["MaxReplicas"]);
  if (edits.unplaceable && RemoveLast(placement, "Platforms", NoSuchPlatform()) &&
      !placement.contains("Platforms")) {
    Restore(placement, "Platforms", replaced["Platforms"]);
  }
  if (edits.ignore_spread) {
    // Preferences that the owner added meanwhile follow the ones that we took out.
    auto preferences = replaced["Preferences"].Array();
    for (const auto& added : JsonView(placement)["Preferences"].Array()) {
      if (std::ranges::find(preferences, added) == preferences.end()) preferences.push_back(added);
    }
    if (!preferences.empty()) placement["Preferences"] = std::move(preferences);
  }
  for (const auto* policy : kRolloutPolicies) {
    if (replaced["StartFirst"][policy].Flag() && JsonView(spec)[policy])
      ObjectAt(spec, policy)["Order"] = "start-first";
  }
  if (edits.updater) UndoUpdater(*edits.updater, replaced["UpdateConfig"], spec);
}

bool HasConstraintsOf(const SpecEdits& edits, JsonView spec) {
  const auto& live = spec["TaskTemplate"]["Placement"]["Constraints"].Array();
  return std::ranges::all_of(ConstraintsOf(edits), [&](const json::value& ours) {
    return std::ranges::find(live, ours) != live.end();
  });
}

}  // namespace swarmctl::state
