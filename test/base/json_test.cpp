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

TEST(JsonView, ReadsASizeAsAnInteger) {
  const json::object sizes{{"small", std::size_t{3}}, {"huge", ~std::uint64_t{0}}};
  EXPECT_EQ(JsonView(sizes)["small"].Integer(), 3);
  EXPECT_EQ(JsonView(sizes)["huge"].Integer(), 0);
}

TEST(SameFields, AgreesWithTheLibrarysComparison) {
  const auto objects = ParseJson(R"([
      {}, {"a":null}, {"b":null}, {"a":{}}, {"a":[]}, {"a":1}, {"a":1.0}, {"a":"1"},
      {"a":1,"b":2}, {"b":2,"a":1}, {"a":[1,2]}, {"a":[2,1]}, {"a":[1]},
      {"a":[{"x":1,"y":2}]}, {"a":[{"y":2,"x":1}]}, {"a":[{"x":1,"y":3}]}])")
                           .value();
  for (const auto& one : objects.as_array()) {
    for (const auto& other : objects.as_array()) {
      EXPECT_EQ(SameFields(one.as_object(), other.as_object()), one == other)
          << ToJsonText(one) << " and " << ToJsonText(other);
    }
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
