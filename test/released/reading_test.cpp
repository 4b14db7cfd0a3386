// Each recorded label is decoded and encoded again. A field that the decoder dropped or misread
// would come back different.
#include <gmock/gmock.h>
#include <set>

#include "state/history.hpp"
#include "state/node.hpp"
#include "state/pacing.hpp"
#include "state/request.hpp"
#include "state/round.hpp"
#include "state/saved_spec.hpp"
#include "state/service.hpp"
#include "state/usage.hpp"
#include "test/released/recording.hpp"

namespace swarmctl::test {
namespace {

using Fields = std::map<std::string, json::value>;

void Flatten(const std::string& path, const json::value& value, Fields& fields) {
  if (const auto* list = value.if_array();
      list != nullptr && !list->empty() && list->front().is_object()) {
    for (std::size_t n = 0; n < list->size(); ++n)
      Flatten(path + "/" + std::to_string(n), (*list)[n], fields);
    return;
  }
  const auto* object = value.if_object();
  if (object == nullptr) {
    fields[path] = value;
    return;
  }
  for (const auto& field : *object) {
    Flatten(path + "/" + std::string(field.key()), field.value(), fields);
  }
}

// Every value in a spec by its path, those inside our labels too. A later release may write a later
// format, so of "v" only its presence is kept.
Fields FieldsOf(json::object spec) {
  for (auto& label : ObjectAt(spec, "Labels")) {
    auto record = ParseJson(JsonView(label.value()).Text());
    if (!record || !record->is_object()) continue;
    record->as_object().at("v") = true;
    label.value() = *record;
  }
  Fields fields;
  Flatten("", spec, fields);
  return fields;
}

// The encoder may add fields.
void ExpectWhole(const json::object& recorded, const json::object& encoded) {
  const auto found = FieldsOf(encoded);
  for (const auto& [path, value] : FieldsOf(recorded)) {
    EXPECT_THAT(found, testing::Contains(testing::Pair(path, value)));
  }
}

// The service's spec and its previous one, where they hold a move.
std::vector<json::object> SpecsWithAMove(JsonView service) {
  std::vector<json::object> specs;
  for (const auto* key : {"Spec", "PreviousSpec"}) {
    if (service[key]["Labels"]["swarmctl.move"]) specs.push_back(service[key].Object());
  }
  return specs;
}

// An owner's scale changes what the label means, so the count is put back to the one we wrote.
json::object WithOurCount(json::object spec) {
  const auto label = ParseJson(JsonView(spec)["Labels"]["swarmctl.move"].Text()).value();
  ObjectAt(ObjectAt(spec, "Mode"), "Replicated")["Replicas"] =
      JsonView(label)["replicas"].Integer() + JsonView(label)["extra"].Integer();
  return spec;
}

// What today's code makes of the record in a config of this name.
json::object EncodedAgain(const state::OwnConfig& config, std::string_view label, WallTime now) {
  if (label == state::kEventsLabel) return EncodePage(DecodePage(config));
  if (label == state::kRoundLabel) return EncodeRound(DecodeRound(config).value().value());
  if (label == state::kPacingLabel) return EncodePacing(DecodePacing(config).value());
  if (label == state::kUsageLabel) return EncodeUsage(state::DecodeUsage({config}, now));
  if (label == state::kRequestLabel)
    return EncodeRequest(state::DecodeRequest(config.record).value());
  // Commands show the status as it is, and the next leader writes it anew.
  if (label == state::kStatusLabel) return config.record;
  throw std::invalid_argument("no test reads the label " + std::string(label));
}

class Reading : public testing::TestWithParam<Recording> {
 protected:
  const json::object parsed = GetParam().Parsed();
  const JsonView recording{parsed};
};

TEST_P(Reading, KeepsEveryFieldOfEveryLabel) {
  for (const auto& worker : recording["workers"].Object()) {
    const json::object stored{{"ID", worker.key()}, {"Spec", worker.value()}};
    const auto node = state::DecodeNode(JsonView(stored)).value();
    EXPECT_EQ(node.unreadable, "");
    auto encoded = worker.value().as_object();
    for (const auto ours : state::kNodeRecordLabels) state::EraseLabel(encoded, ours);
    state::EncodeNodeSpec(node.availability, node.records, encoded);
    ExpectWhole(worker.value().as_object(), encoded);
  }
  for (const auto& stored : SpecsWithAMove(recording["service"])) {
    const auto spec = WithOurCount(stored);
    const json::object service{{"Spec", spec}};
    const auto move = state::ReadMove(JsonView(service)).value().value();
    const auto owners = state::OwnerSpec(JsonView(service)).value();
    ExpectWhole(spec, AsStored(state::WithMove(owners, move.record)));
  }
}

TEST_P(Reading, KeepsEveryFieldOfEveryConfig) {
  const auto now = ParseTimestamp(recording["time"].Text()).value();
  for (const auto recorded : recording["configs"].Items()) {
    const json::object stored{{"Version", {{"Index", 1}}}, {"Spec", ConfigSpec(recorded)}};
    if (const auto id = state::DecodeSavedSpecId(JsonView(stored))) {
      const auto saved = ParseJson(recorded["Text"].Text()).value();
      EXPECT_EQ(OpenSpec(*id, recorded["Text"].Text()).value(), saved.at("spec"));
      continue;
    }
    for (const auto& [label, text] : recorded["Labels"].StringMap()) {
      const auto config = state::DecodeOwnConfig(JsonView(stored), label);
      ASSERT_EQ(config.unreadable, "");
      json::object encoded;
      state::SetLabel(encoded, label, state::SealRecord(EncodedAgain(config, label, now)));
      ExpectWhole({{"Labels", recorded["Labels"].Copy()}}, encoded);
    }
  }
}

TEST_P(Reading, FindsTheOwnersSpec) {
  EXPECT_EQ(state::DecodeService(recording["service"]).value().unreadable, "");
  EXPECT_EQ(state::OwnerSpec(recording["service"]).value(), recording["owner_spec"].Object());
}

INSTANTIATE_TEST_SUITE_P(Released, Reading, testing::ValuesIn(Recordings()),
                         testing::PrintToStringParamName());

// A field that is zero in every recording would come back whole from a decoder that ignores it.
TEST(Recordings, SetEveryFieldOfFormatOne) {
  std::set<std::string> set;
  const auto note = [&](const json::object& spec) {
    for (const auto& [path, value] : FieldsOf(spec)) {
      const JsonView view(value);
      if (view.Flag() || view.Number() != 0 || !view.Text().empty() || !view.Array().empty()) {
        set.insert(path.substr(path.find('.') + 1));
      }
    }
  };
  for (const auto& each : Recordings()) {
    const auto parsed = each.Parsed();
    for (const auto& spec : SpecsWithAMove(JsonView(parsed)["service"])) note(spec);
    for (const auto& worker : parsed.at("workers").as_object()) note(worker.value().as_object());
    for (const auto config : JsonView(parsed)["configs"].Items())
      note({{"Labels", config["Labels"].Copy()}});
  }
  for (const auto* field : {"move/step",
                            "move/from",
                            "move/count",
                            "move/held",
                            "move/stop_first",
                            "move/replicas",
                            "move/extra",
                            "move/ready",
                            "move/since",
                            "move/deadline",
                            "move/writes",
                            "move/marks",
                            "move/yielded",
                            "move/forced",
                            "move/abandoned",
                            "move/edits/excluded",
                            "move/edits/unplaceable",
                            "move/edits/ignore_spread",
                            "move/edits/updater/start_first",
                            "move/edits/updater/parallelism",
                            "move/edits/updater/stall",
                            "move/edits/pinned",
                            "move/edits/most_per_node",
                            "move/proven_until",
                            "move/saved",
                            "move/engine",
                            "move/replaced/Platforms/0/OS",
                            "move/replaced/Preferences/0/Spread/SpreadDescriptor",
                            "move/replaced/UpdateConfig/Order",
                            "drain/deadline",
                            "drain/was",
                            "drain/by_itself",
                            "drain/tasks",
                            "drain/wanted/<web>",
                            "drain/timeout",
                            "drain/local_data",
                            "drain/began",
                            "drained/was",
                            "down/since",
                            "down/data",
                            "retired/v",
                            "rollback/saved",
                            "round/was",
                            "round/force",
                            "round/turn",
                            "round/turns/<w1>",
                            "round/stopped",
                            "round/reported",
                            "round/runner",
                            "round/nodes/0/awaited/<web>",
                            "round/nodes/0/exit_code",
                            "round/nodes/0/version",
                            "round/warnings",
                            "pacing/paused_until",
                            "pacing/moves/0/counted",
                            "pacing/uneven_since/<w1>",
                            "usage/nodes/<w1>/use",
                            "usage/services/<web>/weight",
                            "request/timeout",
                            "request/local_data",
                            "request/heard",
                            "request/force",
                            "request/service",
                            "request/for",
                            "events/events/0/id",
                            "status/node",
                            "hold/v",
                            "pending/v"}) {
    EXPECT_TRUE(set.contains(field)) << field;
  }
}

}  // namespace
}  // namespace swarmctl::test
