#include "compose/internal/conversion.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/policy.hpp"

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
  const auto& entries = root[section].children;
  const auto found = std::ranges::lower_bound(entries, key, {}, &Node::key);
  return found != entries.end() && found->key == key ? &*found : nullptr;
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

std::optional<Source> Conversion::Read(const Node& path, std::size_t most_bytes) {
  if (path.type != Node::Type::kScalar) return std::nullopt;
  auto absolute = AbsolutePath(manifest.directory, path.text);
  if (!CheckLocalFile(absolute, path.place, *this)) return std::nullopt;
  auto text = manifest.read_file(absolute, most_bytes);
  if (!text) {
    report.Fail(path.place, text.error().message);
    return std::nullopt;
  }
  if (!report.Afford(path.place, {1, text->size()})) return std::nullopt;
  return Source{std::move(absolute), std::move(*text)};
}

}  // namespace swarmctl::compose
