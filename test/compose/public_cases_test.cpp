// Public stack files, against what Docker's CLI sent for each of them.

#include <gmock/gmock.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "compose/convert.hpp"

namespace swarmctl::compose {
namespace {

namespace fs = std::filesystem;

// The cases where docs/reference/stack-files.md lists the CLI as wrong, and why.
const std::map<std::string, std::string> kAcceptedThoughDockerRefuses = {
    {"stacks-adguard", "an empty labels:"},
};

fs::path CasesFolder() {
  const char* given = std::getenv("SWARMCTL_STACK_CASES");
  return fs::weakly_canonical(fs::absolute(given != nullptr ? given : "../shared/stack-cases"));
}

// With more than 12 ports, the CLI's unstable sort shuffles those that share a published number.
void BreakPortTies(json::array& ports) {
  if (ports.size() <= 12) return;
  std::ranges::sort(ports, {}, [](const json::value& value) {
    const JsonView port(value);
    return std::tuple(port["PublishedPort"].Integer(), port["TargetPort"].Integer(),
                      port["Protocol"].Text());
  });
}

// Without data, IDs and empty values.
json::value Comparable(const json::value& value) {
  if (const auto* array = value.if_array()) {
    json::array items;
    for (const auto& item : *array) items.push_back(Comparable(item));
    return items.empty() ? json::value() : items;
  }
  if (const auto* object = value.if_object()) {
    json::object fields;
    for (const auto& field : *object) {
      if (field.key() == "Data" || field.key() == "SecretID" || field.key() == "ConfigID") continue;
      if (auto inner = Comparable(field.value()); !inner.is_null()) fields[field.key()] = inner;
    }
    if (auto* ports = fields.if_contains("Ports")) BreakPortTies(ports->as_array());
    // An empty object counts: leaving one out restarts tasks.
    return fields;
  }
  const JsonView view(value);
  if (value.is_double() && view.Number() != 0) return static_cast<float>(view.Number());
  return view.Flag() || view.Number() != 0 || !view.Text().empty() ? value : json::value();
}

json::array Specs(const std::vector<Resource>& resources) {
  json::array specs;
  for (const auto& resource : resources) specs.push_back(resource.spec);
  return specs;
}

json::value ReadExpected(const fs::path& folder) {
  auto text = ReadFile(folder / "expected.json", kLargestFile).value();
  for (auto at = text.find("{{DIR}}"); at != std::string::npos; at = text.find("{{DIR}}")) {
    text.replace(at, std::string_view("{{DIR}}").size(), folder.string());
  }
  return ParseJson(text).value();
}

void CheckCase(const fs::path& folder) {
  SCOPED_TRACE(folder.string());
  const auto variables = ParseJson(ReadFile(folder / "variables.json", kLargestFile).value());
  const auto stack = ConvertUnresolved({
      .name = "demo",
      .files = {{"stack.yml", ReadFile(folder / "stack.yml", kLargestFile).value()}},
      .directory = folder,
      .variables = JsonView(variables.value()).StringMap(),
  });
  if (fs::exists(folder / "refused.txt")) {
    EXPECT_EQ(stack.has_value(), kAcceptedThoughDockerRefuses.contains(folder.filename()));
    return;
  }
  ASSERT_TRUE(stack) << stack.error().message;
  const json::value ours = json::object{
      {"services", Specs(stack->services)},
      {"networks", Specs(stack->networks)},
      {"configs", Specs(stack->configs)},
      {"secrets", Specs(stack->secrets)},
      {"external_networks",
       json::array(stack->external_networks.begin(), stack->external_networks.end())},
  };
  const auto actual = Comparable(ours);
  const auto expected = Comparable(ReadExpected(folder));
  EXPECT_TRUE(actual == expected) << "ours:   " << ToJsonText(actual)
                                  << "\ntheirs: " << ToJsonText(expected);
}

TEST(PublicCases, GiveTheSpecsOfDockersCliOrAreRefusedWhereItRefuses) {
  if (!fs::exists(CasesFolder())) GTEST_SKIP() << "no public stack cases in " << CasesFolder();
  int cases = 0;
  for (const auto& entry : fs::recursive_directory_iterator(CasesFolder())) {
    if (entry.path().filename() != "variables.json") continue;
    CheckCase(entry.path().parent_path());
    ++cases;
  }
  EXPECT_GT(cases, 0);
  RecordProperty("cases", cases);
}

}  // namespace
}  // namespace swarmctl::compose
