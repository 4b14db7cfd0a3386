#include "state/move_record.hpp"

#include <gmock/gmock.h>

#include "state/rollback.hpp"
#include "test/support/specs.hpp"

namespace swarmctl::state {
namespace {

using test::FieldAt;
using test::Spec;

json::object OwnersSpec() {
  return Spec("web", 3)
      .Label("team", "a")
      .Constraint("node.role==worker")
      .SpreadOver("node.labels.zone")
      .Append("TaskTemplate/Placement/Platforms", {{"Architecture", "amd64"}, {"OS", "linux"}})
      .Set("UpdateConfig", {{"Parallelism", 2}, {"FailureAction", "rollback"}, {"Monitor", 5}})
      .Set("TaskTemplate/FromTheFuture", json::array{3, 1, 2});
}

MoveRecord EveryEdit() {
  return {.step = MoveStep::kMark,
          .from = {{"n1"}},
          .count = 1,
          .on_source = 2,
          .replicas = 3,
          .extra = 1,
          .ready = 3,
          .since = 77,
          .deadline = *ParseTimestamp("2030-01-02T03:04:05Z"),
          .writes = 2,
          .marks = 1,
          .edits = {{{"n1"}}, true, true, {{.stall = true}}}};
}

json::object Live(json::object spec, json::object previous = {}) {
  return {{"Spec", std::move(spec)}, {"PreviousSpec", std::move(previous)}};
}

// The service after its owner has read it, changed one field and written it back.
json::object Edited(const json::object& ours, std::string_view path, json::value value) {
  auto theirs = ours;
  FieldAt(theirs, path) = std::move(value);
  return Live(theirs, ours);
}

TEST(MoveRecord, UndoesEveryEditAndKeepsUnknownFields) {
  const auto live = Live(WithMove(OwnersSpec(), EveryEdit()), OwnersSpec());
  EXPECT_EQ(JsonView(live)["Spec"]["Mode"]["Replicated"]["Replicas"].Integer(), 4);
  EXPECT_EQ(OwnerSpec(JsonView(live)).value(), OwnersSpec());
  const auto move = ReadMove(JsonView(live)).value();
  EXPECT_EQ(move->record, EveryEdit());
  EXPECT_FALSE(move->overwritten);
}

TEST(MoveRecord, AnAbsentPlacementComesBackEmptyAndAnAbsentUpdatePolicyAbsent) {
  json::object bare{{"TaskTemplate", json::object()}, {"Labels", json::object()}};
  FieldAt(bare, test::kReplicasPath) = 3;
  auto marked = WithMove(bare, EveryEdit());
  FieldAt(marked, "UpdateConfig/MaxFailureRatio") = 0;
  FieldAt(bare, "TaskTemplate/Placement") = json::object();
  EXPECT_EQ(OwnerSpec(JsonView(Live(marked))).value(), bare);
}

TEST(MoveRecord, AnOwnersEditSurvivesEvenInAFieldThatWeChanged) {
  const auto ours = WithMove(OwnersSpec(), EveryEdit());
  const std::vector<std::pair<std::string_view, json::value>> edits{
      {test::kImagePath, "app:2"},
      {test::kReplicasPath, 9},
      {"UpdateConfig/Parallelism", 7},
      {"TaskTemplate/Placement/Platforms", json::array{json::object{{"OS", "windows"}}}},
      {"TaskTemplate/Placement/Constraints", json::array{"node.labels.a==b"}}};
  for (const auto& [path, value] : edits) {
    auto expected = OwnersSpec();
    FieldAt(expected, path) = value;
    const auto live = Edited(ours, path, value);
    EXPECT_EQ(OwnerSpec(JsonView(live)).value(), expected) << path;
    EXPECT_TRUE(ReadMove(JsonView(live)).value()->overwritten) << path;
  }
}

TEST(MoveRecord, AScaleToTheCountThatWeWroteIsTheOwners) {
  const auto live = Edited(WithMove(OwnersSpec(), EveryEdit()), test::kReplicasPath, 4);
  const auto record = ReadMove(JsonView(live)).value()->record;
  EXPECT_EQ(record.replicas, 4);
  EXPECT_EQ(record.extra, 0);
}

TEST(MoveRecord, OnlyARollbackTargetThatIsOursAloneIsScrubbed) {
  const auto ours = WithMove(OwnersSpec(), {.step = MoveStep::kRetire, .replicas = 3});
  auto deployed = OwnersSpec();
  FieldAt(deployed, test::kImagePath) = "app:2";
  EXPECT_EQ(ReadRollback(JsonView(Live(OwnersSpec(), ours)))->duty, RollbackState::Duty::kHideMove);
  EXPECT_NE(ReadRollback(JsonView(Live(deployed, ours)))->duty, RollbackState::Duty::kHideMove);
  EXPECT_NE(ReadRollback(JsonView(Live(OwnersSpec(), OwnersSpec())))->duty,
            RollbackState::Duty::kHideMove);
}

TEST(MoveRecord, ACorruptOrNewerLabelNamesItsProblem) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"{", "not valid JSON"},
      {"[]", "no format version"},
      {R"({"v":2})", "newer swarmctl"},
      {R"({"v":1,"step":"fly"})", "\"step\""},
      {R"({"v":1,"step":"add","deadline":"2030-01-01T00:00:00Z","count":-1})", "\"count\""}};
  for (const auto& [label, problem] : cases) {
    const auto spec = OwnerSpec(JsonView(Live(Spec("web").Label(kMoveLabel, label))));
    ASSERT_FALSE(spec) << label;
    EXPECT_THAT(spec.error().message, testing::HasSubstr(problem));
  }
}

// Only these two reasons decide what a move does next, and releases have stored them so.
TEST(MoveRecord, AStoredReasonIsReadAsItself) {
  using enum Abandonment::Reason;
  EXPECT_EQ(Abandonment::FromText("cancelled").reason, kCancelled);
  EXPECT_EQ(Abandonment::FromText("the leader changed while its replacement was starting").reason,
            kLeaderChanged);
  EXPECT_EQ(Abandonment::FromText("no such image"), (Abandonment{kTaskFailed, "no such image"}));
  EXPECT_EQ(Abandonment::FromText(Abandonment{kStoppedEarly}.Text()).reason, kStoppedEarly);
}

// Released clusters hold this text, so every later version must read it.
TEST(MoveRecord, ReadsFormatOne) {
  const json::object spec = Spec("web", 4).Label(kMoveLabel, R"({"v":1,"step":"mark","from":["n1"],
      "stop_first":false,"since":77,"deadline":"2030-01-02T03:04:05.000Z","yielded":false,
      "forced":false,"abandoned":"","edits":{"excluded":["n1"],"unplaceable":true,
      "ignore_spread":true,"updater":{"start_first":true,"parallelism":1,"stall":true}},
      "replaced":{},"count":1,"held":2,"replicas":3,"extra":1,"ready":3,"writes":2,"marks":1})");
  EXPECT_EQ(ReadMove(JsonView(Live(spec))).value()->record, EveryEdit());
}

}  // namespace
}  // namespace swarmctl::state
