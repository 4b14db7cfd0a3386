#include "state/move_record.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "state/rollback_marker.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 6> kStepNames{"probe", "add",    "mark",
                                                     "evict", "retire", "keep"};
constexpr std::int64_t kLargestCount = 1'000'000'000;

constexpr std::array<std::pair<std::string_view, std::int64_t MoveRecord::*>, 7> kMoveCounts{{
    {"count", &MoveRecord::count},
    {"held", &MoveRecord::on_source},
    {"replicas", &MoveRecord::replicas},
    {"extra", &MoveRecord::extra},
    {"ready", &MoveRecord::ready},
    {"writes", &MoveRecord::writes},
    {"marks", &MoveRecord::marks},
}};

struct StoredMove {
  MoveRecord record;
  json::value replaced;
};

json::array EncodeNodeIds(const std::vector<NodeId>& nodes) {
  json::array list;
  for (const auto& node : nodes) list.emplace_back(node.text);
  return list;
}

std::vector<NodeId> DecodeNodeIds(JsonView list) {
  std::vector<NodeId> nodes;
  for (auto& text : list.Strings()) nodes.push_back({std::move(text)});
  return nodes;
}

json::object EncodeEdits(const SpecEdits& edits) {
  json::object fields;
  if (!edits.excluded.empty()) fields["excluded"] = EncodeNodeIds(edits.excluded);
  if (edits.unplaceable) fields["unplaceable"] = true;
  if (edits.ignore_spread) fields["ignore_spread"] = true;
  if (edits.updater) {
    fields["updater"] = {{"start_first", edits.updater->start_first},
                         {"parallelism", edits.updater->parallelism},
                         {"stall", edits.updater->stall}};
  }
  if (!edits.pinned.Empty()) fields["pinned"] = edits.pinned.text;
  if (edits.most_per_node) fields["most_per_node"] = *edits.most_per_node;
  if (edits.stop_first) fields["stop_first"] = true;
  return fields;
}

SpecEdits DecodeEdits(JsonView fields) {
  SpecEdits edits{.excluded = DecodeNodeIds(fields["excluded"]),
                  .unplaceable = fields["unplaceable"].Flag(),
                  .ignore_spread = fields["ignore_spread"].Flag(),
                  .pinned = {fields["pinned"].String()},
                  .stop_first = fields["stop_first"].Flag()};
  if (const auto most = fields["most_per_node"]) edits.most_per_node = most.Integer();
  if (const auto updater = fields["updater"]) {
    edits.updater = {updater["start_first"].Flag(), updater["parallelism"].Integer(),
                     updater["stall"].Flag()};
  }
  return edits;
}

std::string EncodeMove(const MoveRecord& record, json::object replaced) {
  json::object fields{{"step", Name(record.step)},
                      {"from", EncodeNodeIds(record.from)},
                      {"stop_first", record.stop_first},
                      {"since", record.since},
                      {"deadline", FormatTimestamp(record.deadline)},
                      {"yielded", record.owner_wrote},
                      {"forced", record.forced},
                      {"abandoned", record.abandoned},
                      {"edits", EncodeEdits(record.edits)},
                      {"replaced", std::move(replaced)}};
  for (const auto& [name, member] : kMoveCounts) fields[name] = record.*member;
  // Earlier releases do without these, and ignore them.
  if (record.proven_until) fields["proven_until"] = record.proven_until->time_since_epoch().count();
  if (record.scaled_down > 0) fields["withheld"] = record.scaled_down;
  if (record.partial_surge) fields["wave"] = true;
  if (record.saved != 0) fields["saved"] = record.saved;
  if (!record.engine.empty()) fields["engine"] = record.engine;
  if (record.began) fields["began"] = FormatTimestamp(*record.began);
  if (!record.back_to.Empty()) fields["back_to"] = record.back_to.text;
  return SealRecord(fields);
}

Result<StoredMove> DecodeMove(std::string_view text) {
  const auto opened = OpenRecord(kMoveLabel, text);
  if (!opened) return opened.error();
  const JsonView fields(*opened);
  const auto bad = [](std::string_view field) {
    return Error{fmt::format("label {} has no valid \"{}\"", kMoveLabel, field)};
  };
  const auto* step = std::ranges::find(kStepNames, fields["step"].Text());
  if (step == kStepNames.end()) return bad("step");
  const auto deadline = ParseTimestamp(fields["deadline"].Text());
  if (!deadline) return bad("deadline");

  MoveRecord record{.step = static_cast<MoveStep>(step - kStepNames.begin()),
                    .from = DecodeNodeIds(fields["from"]),
                    .stop_first = fields["stop_first"].Flag(),
                    .since = fields["since"].Integer(),
                    .deadline = *deadline,
                    .owner_wrote = fields["yielded"].Flag(),
                    .forced = fields["forced"].Flag(),
                    .partial_surge = fields["wave"].Flag(),
                    .abandoned = fields["abandoned"].String(),
                    .edits = DecodeEdits(fields["edits"]),
                    .saved = fields["saved"].Integer(),
                    .engine = fields["engine"].String(),
                    .began = ParseTimestamp(fields["began"].Text()),
                    .back_to = {fields["back_to"].String()}};
  if (const auto until = fields["proven_until"])
    record.proven_until = WallTime(Duration(until.Integer()));
  for (const auto& [name, member] : kMoveCounts) {
    const auto count = fields[name].Integer();
    if (!fields[name].Copy().is_int64() || count < 0 || count > kLargestCount) return bad(name);
    record.*member = count;
  }
  record.scaled_down = fields["withheld"].Integer();
  if (record.scaled_down < 0 || record.scaled_down > record.replicas) return bad("withheld");
  return StoredMove{std::move(record), fields["replaced"].Copy()};
}

JsonView MoveLabelOf(JsonView spec) { return spec["Labels"][kMoveLabel]; }

std::int64_t ReplicasOf(JsonView spec) { return spec["Mode"]["Replicated"]["Replicas"].Integer(); }

void SetReplicas(json::object& spec, std::int64_t replicas) {
  ObjectAt(ObjectAt(spec, "Mode"), "Replicated")["Replicas"] = replicas;
}

// Each write of ours changes the label, so one that kept it was someone else's.
bool LabelWasKept(JsonView service) {
  return MoveLabelOf(service["PreviousSpec"]).Text() == MoveLabelOf(service["Spec"]).Text();
}

// A scale to the very count that we wrote shows as a write that changed nothing, or only that.
bool OwnerScaled(JsonView service, const MoveRecord& record) {
  const auto written = record.Written();
  if (ReplicasOf(service["Spec"]) != written) return true;
  if (!LabelWasKept(service) || service["UpdateStatus"]["State"].Text().starts_with("rollback")) {
    return false;
  }
  return ReplicasOf(service["PreviousSpec"]) != written ||
         service["PreviousSpec"].Object() == service["Spec"].Object();
}

Result<StoredMove> ReadStoredMove(JsonView service) {
  auto stored = DecodeMove(MoveLabelOf(service["Spec"]).Text());
  if (!stored) return stored;
  if (!service["Spec"]["Mode"]["Replicated"]) {
    return Error{fmt::format("label {} is on a service that is not replicated", kMoveLabel)};
  }
  if (OwnerScaled(service, stored->record)) {
    stored->record.replicas = ReplicasOf(service["Spec"]);
    stored->record.extra = stored->record.scaled_down = 0;
  }
  return stored;
}

}  // namespace

std::string_view Name(MoveStep step) { return kStepNames.at(static_cast<std::size_t>(step)); }

json::object WithMove(json::object owner_spec, const MoveRecord& record) {
  auto replaced = ApplyEdits(record.edits, owner_spec);
  SetReplicas(owner_spec, record.Written());
  SetLabel(owner_spec, kMoveLabel, EncodeMove(record, std::move(replaced)));
  return owner_spec;
}

Result<std::optional<OpenMove>> ReadMove(JsonView service) {
  if (!MoveLabelOf(service["Spec"])) return std::optional<OpenMove>();
  auto stored = ReadStoredMove(service);
  if (!stored) return stored.error();
  const bool rolled_back = service["UpdateStatus"]["State"].Text().starts_with("rollback");
  const bool removed = !HasConstraintsOf(stored->record.edits, service["Spec"]);
  const bool starts_first = stored->record.edits.stop_first &&
                            service["Spec"]["UpdateConfig"]["Order"].Text() == "start-first";
  return std::optional(OpenMove{std::move(stored->record), rolled_back || LabelWasKept(service),
                                removed, starts_first});
}

Result<json::object> OwnerSpec(JsonView service) {
  json::object spec(service["Spec"].Object(), json::storage_ptr());
  if (const auto unmarked = RemoveMarker(spec); !unmarked) return unmarked.error();
  if (!MoveLabelOf(service["Spec"])) return spec;
  const auto stored = ReadStoredMove(service);
  if (!stored) return stored.error();
  UndoEdits(stored->record.edits, JsonView(stored->replaced), spec);
  SetReplicas(spec, stored->record.replicas);
  EraseLabel(spec, kMoveLabel);
  return spec;
}

}  // namespace swarmctl::state
