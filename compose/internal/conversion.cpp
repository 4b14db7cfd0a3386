#include "compose/internal/conversion.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::compose {
namespace {

// A suggestion compares a name with every other, so only so many are made in one run.
constexpr std::size_t kMostComparisons = 20'000;

}  // namespace

json::object Conversion::EmitObject(const Node& record, const Shape& shape) {
  return std::move(Emit(record, shape, needs).as_object());
}

void Conversion::EmitInto(json::object& object, const Node& record, const Shape& shape) {
  for (auto& field : EmitObject(record, shape)) object[field.key()] = std::move(field.value());
}

const Node* Conversion::Find(std::string_view section, std::string_view key) const {
  return FindSorted(root[section], key);
}

const Node* Conversion::Require(std::string_view section, std::string_view key, const Place& use) {
  const auto* definition = Find(section, key);
  const auto& all = root[section];
  if (definition != nullptr || all.type == Node::Type::kInvalid) return definition;
  std::vector<std::string_view> keys;
  comparisons += all.children.size();
  if (comparisons <= kMostComparisons) {
    for (const auto& entry : all.children) keys.push_back(entry.key);
  }
  report.Fail(use, fmt::format("{} is not defined under top-level {}{}", Quote(key), section,
                               Suggestion(key, keys)));
  return nullptr;
}

std::string Conversion::NameOf(const Node& definition) const {
  if (const auto& name = definition["name"].text; !name.empty()) return name;
  return IsExternal(definition) ? definition.key : Scoped(definition.key);
}

std::string Conversion::Scoped(std::string_view key) const {
  return fmt::format("{}_{}", manifest.name, key);
}

void Conversion::AddNamespaceLabel(json::object& spec) const {
  ObjectAt(spec, "Labels")[kNamespaceLabel] = manifest.name;
}

}  // namespace swarmctl::compose
