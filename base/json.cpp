#include "base/json.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace swarmctl {
namespace {

// Boost would write 42.0 as 4.2E1, and infinity as a word that is not JSON.
std::string DoubleText(double number) {
  if (!std::isfinite(number)) return "null";
  auto text = fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

// Boost escapes only what JSON requires, which leaves characters that a terminal would obey.
void AppendText(json::string_view text, std::string& out) {
  const auto quoted = json::serialize(text);
  std::string_view rest = quoted;
  while (!rest.empty()) {
    const auto plain = std::ranges::find_if(rest, [](unsigned char c) { return c >= 0x7F; });
    out.append(rest.begin(), plain);
    rest = {plain, rest.end()};
    if (const auto control = LeadingControl(rest)) {
      out += fmt::format("\\u{:04x}", control->code);
      rest.remove_prefix(control->bytes);
    } else if (!rest.empty()) {
      out += rest.front();
      rest.remove_prefix(1);
    }
  }
}

// Without an indent, all goes on one line.
void AppendJson(const json::value& value, std::optional<std::size_t> indent, std::string& out) {
  const auto inner = indent ? std::optional(*indent + 2) : std::nullopt;
  const auto start_line = [&](std::optional<std::size_t> spaces) {
    if (spaces) out.append("\n").append(*spaces, ' ');
  };
  if (const auto* object = value.if_object(); object != nullptr && !object->empty()) {
    char before = '{';
    for (const auto& field : *object) {
      out += std::exchange(before, ',');
      start_line(inner);
      AppendText(field.key(), out);
      out += indent ? ": " : ":";
      AppendJson(field.value(), inner, out);
    }
    start_line(indent);
    out += '}';
  } else if (const auto* array = value.if_array(); array != nullptr && !array->empty()) {
    char before = '[';
    for (const auto& item : *array) {
      out += std::exchange(before, ',');
      start_line(inner);
      AppendJson(item, inner, out);
    }
    start_line(indent);
    out += ']';
  } else if (const auto* text = value.if_string()) {
    AppendText(*text, out);
  } else {
    out += value.is_double() ? DoubleText(value.get_double()) : json::serialize(value);
  }
}

bool SameValue(const json::value& one, const json::value& other) {
  if (one.is_object() && other.is_object()) return SameFields(one.get_object(), other.get_object());
  if (one.is_array() && other.is_array())
    return std::ranges::equal(one.get_array(), other.get_array(), SameValue);
  return one == other;
}

}  // namespace

std::string_view JsonView::Text() const {
  if (value_ == nullptr || !value_->is_string()) return {};
  return {value_->get_string().data(), value_->get_string().size()};
}

std::int64_t JsonView::Integer() const {
  // A size that we put in a document ourselves is held as unsigned.
  if (value_ != nullptr && value_->is_uint64() && std::in_range<std::int64_t>(value_->get_uint64()))
    return static_cast<std::int64_t>(value_->get_uint64());
  return value_ != nullptr && value_->is_int64() ? value_->get_int64() : 0;
}

double JsonView::Number() const {
  return value_ != nullptr && value_->is_number() ? value_->to_number<double>() : 0;
}

bool JsonView::Flag() const { return value_ != nullptr && value_->is_bool() && value_->get_bool(); }

const json::array& JsonView::Array() const {
  static const json::array empty;
  return value_ != nullptr && value_->is_array() ? value_->get_array() : empty;
}

const json::object& JsonView::Object() const {
  static const json::object empty;
  return object_ != nullptr ? *object_ : empty;
}

std::vector<JsonView> JsonView::Items() const { return {Array().begin(), Array().end()}; }

std::vector<std::string> JsonView::Strings() const {
  std::vector<std::string> strings;
  for (const auto& item : Array()) strings.push_back(JsonView(item).String());
  return strings;
}

std::map<std::string, std::string, std::less<>> JsonView::StringMap() const {
  std::map<std::string, std::string, std::less<>> map;
  for (const auto& field : Object()) map.emplace(field.key(), JsonView(field.value()).Text());
  return map;
}

json::value JsonView::Copy() const {
  // A plain copy would share the source's allocator, which may be a short-lived arena.
  if (object_ != nullptr) return json::object(*object_, json::storage_ptr());
  return value_ == nullptr ? json::value() : json::value(*value_, json::storage_ptr());
}

Result<json::value> ParseJson(std::string_view text) {
  json::error_code error;
  json::parse_options options;
  options.max_depth = kDeepestJson;
  auto value = json::parse(text, error, {}, options);
  if (error) return Error{"not valid JSON: " + error.message()};
  return Result<json::value>(boost::system::in_place_value, std::move(value));
}

std::string ToJsonText(const json::value& value) {
  std::string text;
  AppendJson(value, std::nullopt, text);
  return text;
}

std::string ToPrettyJsonText(const json::value& value) {
  std::string text;
  AppendJson(value, 0, text);
  return text;
}

bool SameFields(const json::object& one, const json::object& other) {
  return one.size() == other.size() && std::ranges::all_of(one, [&](const auto& field) {
           const auto* twin = other.if_contains(field.key());
           return twin != nullptr && SameValue(field.value(), *twin);
         });
}

json::object& ObjectAt(json::object& parent, std::string_view key) {
  auto& field = parent[key];
  return field.is_object() ? field.get_object() : field.emplace_object();
}

}  // namespace swarmctl
