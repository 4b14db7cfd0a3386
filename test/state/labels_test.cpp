#include "state/labels.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace swarmctl::state {
namespace {

std::string ProblemWith(std::string_view label, std::int64_t newest) {
  const auto record = OpenRecord(kDrainedLabel, label, newest);
  return record ? "" : record.error().message;
}

TEST(Labels, EarlierFormatsStayReadableWhenTheFormatRises) {
  for (const std::int64_t format : {1, 2, 3}) {
    const json::object stored{{"v", format}, {"was", "pause"}};
    const auto record = OpenRecord(kDrainedLabel, ToJsonText(stored), 3);
    ASSERT_TRUE(record) << "format " << format << ": " << record.error().message;
    EXPECT_EQ(*record, stored);
  }
}

TEST(Labels, ALaterFormatIsRefused) {
  EXPECT_THAT(ProblemWith(R"({"v":4})", 3), testing::HasSubstr("format 4, from a newer swarmctl"));
  EXPECT_FALSE(OpenRecord(kHoldLabel, fmt::format(R"({{"v":{}}})", kLabelFormat + 1)));
  EXPECT_TRUE(OpenRecord(kHoldLabel, SealRecord({})));
}

TEST(Labels, WhatHasNoFormatIsNotTakenForAnEarlierOne) {
  for (const auto* label : {"{}", "[]", "1", R"({"v":0})", R"({"v":-1})", R"({"v":"1"})"}) {
    EXPECT_THAT(ProblemWith(label, 3), testing::HasSubstr("no format version")) << label;
  }
}

}  // namespace
}  // namespace swarmctl::state
