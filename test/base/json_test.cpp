#include "base/json.hpp"

#include <gmock/gmock.h>
#include <cmath>

namespace swarmctl {
namespace {

TEST(JsonText, ADoubleIsPlainAndReadsBackAsADouble) {
  for (const auto* text : {"42.0", "0.0", "-0.25", "12.4", "1e-09", "1e+20"}) {
    const auto value = ParseJson(text).value();
    EXPECT_TRUE(value.is_double()) << text;
    EXPECT_EQ(ToJsonText(value), text);
  }
}

TEST(JsonText, WhatIsNotFiniteIsNull) {
  EXPECT_EQ(ToJsonText(json::array{HUGE_VAL, std::nan("")}), "[null,null]");
}

TEST(JsonText, BothLayoutsKeepOrderAndEscapes) {
  constexpr std::string_view kText = R"({"z\"":[1,4.5,{"n":"4.2E1\n"}],"a":{},"b":[],"c":null})";
  const auto value = ParseJson(kText).value();
  EXPECT_EQ(ToJsonText(value), kText);
  EXPECT_EQ(ToPrettyJsonText(value), R"({
  "z\"": [
    1,
    4.5,
    {
      "n": "4.2E1\n"
    }
  ],
  "a": {},
  "b": [],
  "c": null
})");
}

}  // namespace
}  // namespace swarmctl
