#include <gmock/gmock.h>
#include <map>

#include "base/record.hpp"

namespace swarmctl {
namespace {

using namespace std::chrono_literals;

enum class Fruit { kApple, kPear };
auto& EnumNames(Fruit /*any*/) {
  static constexpr std::array<std::string_view, 2> kNames{"apple", "pear"};
  return kNames;
}

struct Crate {
  Fruit fruit = Fruit::kApple;
  int count = 0;
  bool operator==(const Crate&) const = default;
};
BOOST_DESCRIBE_STRUCT(Crate, (), (fruit, count))
auto FieldRules(const Crate& /*any*/) {
  return std::tuple{Field{&Crate::count, FieldForm::kCount}};
}

struct Load {
  std::vector<Crate> crates;
  std::map<std::string, Duration> keeps;
  std::optional<WallTime> due;
  std::optional<bool> paid;
  Duration age = 1s;
  bool cold = false;
  bool operator==(const Load&) const = default;
};
BOOST_DESCRIBE_STRUCT(Load, (), (crates, keeps, due, paid, age, cold))
auto FieldRules(const Load& /*any*/) {
  using enum FieldForm;
  return std::tuple{Field{&Load::paid, kOrNull}, Field{&Load::age, kSeconds, "age_seconds"},
                    Field{&Load::cold, kIfSet}};
}

Result<Load> LoadFrom(std::string_view text) {
  return Record<Load>::Decode(JsonView(ParseJson(text).value()));
}

TEST(Record, WritesEachFormAndReadsItBack) {
  EXPECT_EQ(ToJsonText(Encode(Load())),
            R"({"crates":[],"keeps":{},"paid":null,"age_seconds":1.0})");
  const Load load{{{Fruit::kPear, 2}}, {{"pear", 90s}}, WallTime(60s), false, 1500ms, true};
  const auto text = ToJsonText(Encode(load));
  EXPECT_EQ(text,
            R"({"crates":[{"fruit":"pear","count":2}],"keeps":{"pear":"1m30s"},)"
            R"("due":"1970-01-01T00:01:00.000Z","paid":false,"age_seconds":1.5,"cold":true})");
  EXPECT_EQ(LoadFrom(text).value(), load);
}

TEST(Record, AnAbsentKeyKeepsItsDefaultAndAnUnknownOneIsIgnored) {
  EXPECT_EQ(LoadFrom(R"({"due":null,"later":[1]})").value(), Load());
}

TEST(Record, AValueThatMakesNoSenseIsAnErrorThatNamesItsKey) {
  for (const auto& [text, key] : {std::pair{R"({"cold":"yes"})", "cold"},
                                  {R"({"crates":{}})", "crates"},
                                  {R"({"crates":[{"fruit":"fig","count":1}]})", "fruit"},
                                  {R"({"crates":[{}]})", "count"},
                                  {R"({"crates":[{"count":-1}]})", "count"},
                                  {R"({"crates":[{"count":1.5}]})", "count"},
                                  {R"({"keeps":{"pear":"long"}})", "keeps"},
                                  {R"({"due":"today"})", "due"}}) {
    EXPECT_EQ(LoadFrom(text).error().message, "no valid \"" + std::string(key) + '"') << text;
  }
}

}  // namespace

}  // namespace swarmctl
