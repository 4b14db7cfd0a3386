#include "compose/internal/shape.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/schema.hpp"

namespace swarmctl::compose {
namespace {

std::string_view Describe(Node::Type type) {
  switch (type) {
    case Node::Type::kScalar:
      return "a single value";
    case Node::Type::kList:
      return "a list";
    case Node::Type::kMap:
      return "a mapping";
    default:
      return "nothing";
  }
}

Node::Type TypeOf(Shape::Form form) {
  if (form == Shape::kScalar) return Node::Type::kScalar;
  return form == Shape::kList ? Node::Type::kList : Node::Type::kMap;
}

void CheckUnique(const Node& list, Report& report) {
  std::unordered_map<std::string, std::size_t> lines;
  for (const auto& item : list.children) {
    if (item.type == Node::Type::kInvalid) continue;
    if (const auto [first, fresh] = lines.emplace(Fingerprint(item), item.place.line); !fresh) {
      report.Fail({item.place.file, item.place.line, list.place.path},
                  fmt::format("this item repeats the one at line {}", first->second));
    }
  }
}

void ReportComposeKey(const Node& entry, const ComposeKey& known, Report& report) {
  const auto message = fmt::format(
      "{} is a Compose key that {}; {}", Quote(entry.key),
      known.harmless ? "has no effect in Swarm" : "a Swarm stack cannot honour", known.advice);
  if (known.harmless) {
    report.Warn(entry.place, message);
  } else {
    report.Fail(entry.place, message);
  }
}

void ReportUnknownKey(const Node& entry, const Shape& shape, Report& report) {
  const auto known = std::ranges::find(shape.compose_keys, entry.key, &ComposeKey::key);
  if (known != shape.compose_keys.end()) return ReportComposeKey(entry, *known, report);
  std::vector<std::string_view> keys;
  for (const auto& field : shape.fields) keys.push_back(field.key);
  const bool misplaced = &shape == &kServiceShape && kDeployShape.Child(entry.key) != nullptr;
  const auto hint = misplaced ? "; it belongs under deploy" : Suggestion(entry.key, keys);
  if (shape.Has(Shape::kLenient)) {
    report.Warn(entry.place, "this key has no effect in Swarm" + hint);
  } else {
    report.Fail(entry.place, fmt::format("unknown key {}{}", Quote(entry.key), hint));
  }
}

void NormalizeRecord(Node& record, const Shape& shape, Report& report) {
  for (auto& entry : std::exchange(record.children, {})) {
    if (!shape.Has(Shape::kClosed) && entry.key.starts_with("x-")) continue;
    entry.place.path = ChildPath(record.place.path, entry.key);
    const auto field = std::ranges::find(shape.fields, entry.key, &Field::key);
    if (field == shape.fields.end()) {
      ReportUnknownKey(entry, shape, report);
      continue;
    }
    Normalize(entry, *field->shape, report);
    if (field->use == Field::kNoEffect) {
      report.Warn(entry.place, "this key has no effect in Swarm");
    } else {
      record.children.push_back(std::move(entry));
    }
  }
  for (const auto& field : shape.fields) {
    if (field.use == Field::kRequired && !record[field.key]) {
      return report.Reject(record, fmt::format("the key {} is missing", Quote(field.key)));
    }
  }
}

void NormalizeDictionary(Node& dictionary, const Shape& shape, Report& report) {
  for (auto& entry : dictionary.children) {
    entry.place.path = ChildPath(dictionary.place.path, entry.key);
    if (shape.Has(Shape::kNamedKeys) && !IsKeyName(entry.key)) {
      report.Fail(entry.place, "a name may hold only ASCII letters, digits, '.', '_' and '-'");
    }
    Normalize(entry, *shape.element, report);
  }
  std::ranges::sort(dictionary.children, {}, &Node::key);
}

void NormalizeList(Node& list, const Shape& shape, Report& report) {
  for (std::size_t i = 0; i < list.children.size(); ++i) {
    auto& item = list.children[i];
    // An item that came of a short form keeps the index it was written at.
    if (!item.place.path.ends_with(']'))
      item.place.path = fmt::format("{}[{}]", list.place.path, i);
    Normalize(item, *shape.element, report);
  }
}

json::object EmitRecord(const Node& record, const Shape& shape, std::vector<ApiNeed>& needs) {
  json::object object;
  for (const auto& field : shape.fields) {
    const auto& entry = record[field.key];
    if (field.to.empty() || !entry) continue;
    auto value = Emit(entry, *field.shape, needs);
    const bool empty = field.shape->form == Shape::kDictionary ? entry.children.empty()  //
                                                               : IsZero(value);
    if (empty && field.use == Field::kOmitZero) continue;
    if (field.since != 0) needs.push_back({entry.place.Text(), field.since});
    Put(object, field.to, std::move(value));
  }
  return object;
}

}  // namespace

const Shape* Shape::Child(std::string_view key) const {
  if (form != kRecord) return element;
  const auto field = std::ranges::find(fields, key, &Field::key);
  return field == fields.end() ? nullptr : field->shape;
}

void Normalize(Node& node, const Shape& shape, Report& report) {
  if (node.tag == Node::Tag::kReset) return node.Become(Node::Type::kNull);
  if (shape.form == Shape::kAnything || (!node && shape.Has(Shape::kNullable))) return;
  if (shape.Has(Shape::kUnique) && node.type == Node::Type::kList) CheckUnique(node, report);
  if (shape.expand != nullptr) shape.expand(node, report);
  if (node.type == Node::Type::kInvalid) return;
  if (node.type != TypeOf(shape.form)) {
    return report.Reject(node, fmt::format("expected {}, found {}", Describe(TypeOf(shape.form)),
                                           Describe(node.type)));
  }
  if (shape.form == Shape::kScalar) shape.read(node, report);
  if (shape.form == Shape::kList) NormalizeList(node, shape, report);
  if (shape.form == Shape::kDictionary) NormalizeDictionary(node, shape, report);
  if (shape.form == Shape::kRecord) NormalizeRecord(node, shape, report);
}

json::value Emit(const Node& node, const Shape& shape, std::vector<ApiNeed>& needs) {
  if (shape.form == Shape::kRecord) return EmitRecord(node, shape, needs);
  if (shape.form == Shape::kList) {
    json::array items;
    for (const auto& item : node.children) items.push_back(Emit(item, *shape.element, needs));
    return items;
  }
  if (shape.form == Shape::kDictionary) {
    json::object entries;
    for (const auto& entry : node.children) entries[entry.key] = Emit(entry, *shape.element, needs);
    return entries;
  }
  return node ? node.value : json::value("");
}

void Put(json::object& object, std::string_view path, json::value value) {
  const auto [first, rest] = Cut(path, '.');
  if (rest) return Put(ObjectAt(object, first), *rest, std::move(value));
  object[first] = std::move(value);
}

bool IsZero(const json::value& value) {
  const JsonView view(value);
  return !value.is_object() && !view.Flag() && view.Number() == 0 && view.Text().empty() &&
         view.Array().empty();
}

}  // namespace swarmctl::compose
