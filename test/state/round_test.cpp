#include "state/round.hpp"

#include <gmock/gmock.h>

#include "state/node.hpp"

namespace swarmctl::state {
namespace {

// Format 1, as it is stored. Later releases must read it.
constexpr std::string_view kStoredRound =
    R"({"turn":false,"began":"2026-01-02T03:04:05.006Z","selection":"--role worker","nodes":[)"
    R"({"id":"a","hostname":"w1","step":"returning","awaited":{"db":1},"version":7,"led":true,)"
    R"("exit_code":255,"restart":"went_down"},{"id":"b","hostname":"w2","step":"skipped",)"
    R"("note":"it is down"}],"parallel":2,"settle":"1m30s","timeout":"15m","force":true,)"
    R"("runner":"r","runs":2,"asked":9,"cancelled":true,"reported":true,"heard":8,"phase":"evening",)"
    R"("ended":"2026-01-02T04:04:05.000Z","stopped":"why","waits_for":"what","warnings":["w"],)"
    R"("pass":{"moved":1},"turns":{"a":"2026-01-01T00:00:00.000Z"}})";

OwnConfig ConfigWith(std::string_view text) {
  return {.name = "swarmctl-round", .version = 1, .record = ParseJson(text)->as_object()};
}

TEST(RoundRecord, IsReadWholeAndWrittenBackTheSame) {
  const auto round = DecodeRound(ConfigWith(kStoredRound)).value().value();
  EXPECT_EQ(round.nodes.at(0).exit_code, 255);
  EXPECT_EQ(ToJsonText(EncodeRound(round)), kStoredRound);
}

TEST(RoundRecord, OneThatWasRebuiltSaysSo) {
  auto round = DecodeRound(ConfigWith(kStoredRound)).value().value();
  EXPECT_FALSE(round.rebuilt);
  round.rebuilt = true;
  EXPECT_EQ(DecodeRound(ConfigWith(ToJsonText(EncodeRound(round)))).value(), round);
}

TEST(RoundRecord, OneThatMakesNoSenseIsAnErrorWithItsCause) {
  for (const auto& [good, bad, cause] : {std::tuple("returning", "flying", "no valid \"step\""),
                                         std::tuple("evening", "dawn", "no valid \"phase\""),
                                         std::tuple("15m", "-1s", "bad duration")}) {
    std::string text(kStoredRound);
    text.replace(text.find(good), std::string_view(good).size(), bad);
    EXPECT_THAT(DecodeRound(ConfigWith(text)).error().message, testing::HasSubstr(cause));
  }
}

TEST(RoundRecord, ANodesMarksAreReadWholeAndWrittenBackTheSame) {
  const json::object spec{
      {"Availability", "drain"},
      {"Labels",
       {{"swarmctl.retired", R"({"v":1})"},
        {"swarmctl.down", R"({"v":1,"since":"2026-01-01T00:00:00.000Z","data":["db"]})"},
        {"swarmctl.round", R"({"v":1,"was":"pause","force":true})"}}}};
  const auto node = DecodeNode(JsonView(json::object{{"ID", "a"}, {"Spec", spec}})).value();
  json::object written;
  EncodeNodeSpec(node.availability, node.records, written);
  EXPECT_EQ(written, spec);
}

}  // namespace
}  // namespace swarmctl::state
