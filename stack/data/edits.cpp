#include "stack/data/edits.hpp"

#include "stack/live/fields.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::stack {
namespace {

state::SpecEdits EditsInLabel(JsonView fields) {
  state::SpecEdits edits{.unplaceable = fields["unplaceable"].Flag(),
                         .pinned = {fields["pinned"].String()},
                         .stop_first = fields["stop_first"].Flag()};
  for (auto& node : fields["excluded"].Strings()) edits.excluded.push_back({std::move(node)});
  if (const auto parallelism = fields["parallelism"]) {
    edits.updater = {.start_first = false, .parallelism = parallelism.Integer()};
  }
  return edits;
}

}  // namespace

json::object WithEdits(json::object owners_spec, const state::MoveRecord& record) {
  if (ModeOf(JsonView(owners_spec)) == "Replicated") {
    return state::WithMove(std::move(owners_spec), record);
  }
  const auto& edits = record.edits;
  if (edits.Empty()) return owners_spec;
  json::array excluded;
  for (const auto& node : edits.excluded) excluded.emplace_back(node.text);
  json::object fields{{"pinned", edits.pinned.text},
                      {"excluded", std::move(excluded)},
                      {"unplaceable", edits.unplaceable},
                      {"stop_first", edits.stop_first},
                      {"replaced", state::ApplyEdits(edits, owners_spec)}};
  if (edits.updater) fields["parallelism"] = edits.updater->parallelism;
  state::SetLabel(owners_spec, kEditsLabel, state::SealRecord(fields));
  return owners_spec;
}

std::optional<state::MoveRecord> EditsOn(JsonView service) {
  if (const auto label = service["Spec"]["Labels"][kEditsLabel]) {
    const auto fields = state::OpenRecord(kEditsLabel, label.Text());
    if (fields) return state::MoveRecord{.edits = EditsInLabel(JsonView(*fields))};
  }
  const auto move = state::ReadMove(service);
  // The pin of a copy is a move under way, and a deploy waits for its end.
  if (!move || !*move || (*move)->record.step != state::MoveStep::kKeep ||
      !(*move)->record.copy.empty())
    return std::nullopt;
  return (*move)->record;
}

std::optional<state::MoveRecord> EditsOnPreviousSpec(JsonView service) {
  const json::object previous{{"Spec", service["PreviousSpec"].Copy()}};
  return EditsOn(JsonView(previous));
}

bool HasMoveOrMarker(JsonView spec) {
  return spec["Labels"][state::kRollbackLabel] || spec["Labels"][state::kMoveLabel];
}

Result<json::object> WithoutEdits(const Live& service) {
  auto spec = state::OwnerSpec(JsonView(service.raw));
  if (!spec || !service.Spec()["Labels"][kEditsLabel]) return spec;
  const auto fields = state::OpenRecord(kEditsLabel, service.Label(kEditsLabel));
  if (!fields) return fields.error();
  state::UndoEdits(EditsInLabel(JsonView(*fields)), JsonView(*fields)["replaced"], *spec);
  state::EraseLabel(*spec, kEditsLabel);
  return spec;
}

bool Confines(const state::SpecEdits& edits) {
  return !edits.pinned.Empty() || !edits.excluded.empty() || edits.most_per_node.has_value();
}

bool IsBeingMoved(const Live& service) {
  return !service.Label(state::kMoveLabel).empty() && !EditsOn(JsonView(service.raw));
}

bool IsHeldStopped(const Live& service) {
  const auto record = EditsOn(JsonView(service.raw));
  return record && record->edits.unplaceable;
}

}  // namespace swarmctl::stack
