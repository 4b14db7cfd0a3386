#include "state/move_record.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "state/rollback_marker.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::state {

static auto& EnumNames(MoveStep /*any*/) {
  static constexpr std::array<std::string_view, 6> kStored{"probe", "add",    "mark",
                                                           "evict", "retire", "keep"};
  return kStored;
}

BOOST_DESCRIBE_STRUCT(SpecEdits::Updater, (), (start_first, parallelism, stall))
BOOST_DESCRIBE_STRUCT(SpecEdits, (),
                      (excluded, unplaceable, ignore_spread, updater, pinned, most_per_node,
                       stop_first))
static auto FieldRules(const SpecEdits& /*any*/) {
  using enum FieldForm;
  return std::tuple{Field{&SpecEdits::excluded, kIfSet}, Field{&SpecEdits::unplaceable, kIfSet},
                    Field{&SpecEdits::ignore_spread, kIfSet}, Field{&SpecEdits::pinned, kIfSet},
                    Field{&SpecEdits::stop_first, kIfSet}};
}

namespace {

// The label has no kind: that follows from these and the counts.
struct MoveLabel : MoveRecord {
  bool stop_first = false;
  std::string why;
  json::object replaced;  // The owner's values that the edits have replaced.
};
BOOST_DESCRIBE_STRUCT(MoveLabel, (),
                      (step, from, stop_first, since, deadline, owner_wrote, forced, why, edits,
                       replaced, count, on_source, replicas, extra, ready, writes, marks,
                       proven_until, scaled_down, partial_surge, saved, engine, began, back_to,
                       copy, copy_serial))
auto FieldRules(const MoveLabel& /*any*/) {
  using enum FieldForm;
  using M = MoveLabel;
  return std::tuple{Field{&M::step, kRequired},
                    Field{&M::deadline, kRequired},
                    Field{&M::owner_wrote, kUsual, "yielded"},
                    Field{&M::why, kUsual, "abandoned"},
                    Field{&M::count, kCount},
                    Field{&M::on_source, kCount, "held"},
                    Field{&M::replicas, kCount},
                    Field{&M::extra, kCount},
                    Field{&M::ready, kCount},
                    Field{&M::writes, kCount},
                    Field{&M::marks, kCount},
                    Field{&M::proven_until, kNanoseconds},
                    Field{&M::scaled_down, kIfSet, "withheld"},
                    Field{&M::partial_surge, kIfSet, "wave"},
                    Field{&M::saved, kIfSet},
                    Field{&M::engine, kIfSet},
                    Field{&M::back_to, kIfSet},
                    Field{&M::copy, kIfSet},
                    Field{&M::copy_serial, kIfSet}};
}

struct StoredMove {
  MoveRecord record;
  json::object replaced;
  bool scaled_to_ours = false;
};

std::string EncodeMove(const MoveRecord& record, json::object replaced) {
  return SealRecord(
      Encode(MoveLabel{record, record.StopsFirst(),
                       record.abandoned ? record.abandoned->Text() : "", std::move(replaced)}));
}

Result<StoredMove> DecodeMove(std::string_view text) {
  auto label = OpenAs<MoveLabel>(kMoveLabel, text);
  if (!label) return label.error();
  if (label->scaled_down < 0 || label->scaled_down > label->replicas)
    return Error{fmt::format("label {} has no valid \"withheld\"", kMoveLabel)};
  if (label->stop_first) label->kind = label->count == 0 ? MoveKind::kPin : MoveKind::kStopFirst;
  if (!label->back_to.Empty()) label->kind = MoveKind::kBack;
  if (!label->why.empty()) label->abandoned = Abandonment::FromText(label->why);
  return StoredMove{static_cast<const MoveRecord&>(*label), std::move(label->replaced)};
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
    const auto held = stored->record.Written();
    stored->scaled_to_ours = held == ReplicasOf(service["Spec"]) && held != stored->record.replicas;
    stored->record.replicas = ReplicasOf(service["Spec"]);
    stored->record.extra = stored->record.scaled_down = 0;
  }
  return stored;
}

}  // namespace

std::string_view Name(MoveStep step) {
  return step == MoveStep::kTrial ? "trial" : NameIn(EnumNames(step), step);
}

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
                                removed, starts_first, stored->scaled_to_ours});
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
