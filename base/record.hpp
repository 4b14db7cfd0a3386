#pragma once

#include <algorithm>
#include <array>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace swarmctl {

// The JSON of a struct, in both directions, from one list of its members:
//
//   BOOST_DESCRIBE_STRUCT(Pacing, (), (paused, paused_until, moves))
//   json::object fields = Record<Pacing>::Encode(pacing);
//   Result<Pacing> read = Record<Pacing>::Decode(JsonView(fields));
//
// A key is its member's name. A key that is absent or null leaves the member's default, so a later
// format can add members; one of the wrong type is an error. An enum is written by its EnumNames.
// A struct whose members need more has a FieldRules beside it, which gives a tuple of Field.
template <class T>
struct Record {
  static json::object Encode(const T& value);
  // The error is as `no valid "step"`.
  static Result<T> Decode(JsonView fields);
};

enum class FieldForm {
  kUsual,        // Left out only if it is an empty optional.
  kIfSet,        // Left out while it has its type's zero value.
  kOrNull,       // An empty optional is written as null.
  kRequired,     // It must be there.
  kCount,        // It must be there, and from 0 to a billion.
  kNanoseconds,  // A time that must come back exactly.
  kSeconds,      // A duration as a number, and not as "1m30s".
};

template <class Member>
struct Field {
  Member member;
  FieldForm form = FieldForm::kUsual;
  std::string_view key;  // If it is not the member's name.
};
template <class Member, class... Rest>
Field(Member, Rest...) -> Field<Member>;

template <class Enum>
std::string_view NameIn(std::span<const std::string_view> names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

namespace record_detail {

template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Identifier = requires(T value) { value.Empty() && value.text.empty(); };
template <class T>
concept Map = requires { typename T::mapped_type; } && !std::is_same_v<T, json::object>;
template <class T>
concept Raw = std::is_same_v<T, json::object> || std::is_same_v<T, json::array>;
template <class T>
concept Struct = boost::describe::has_describe_members<T>::value;

// Calls `visit` with each member's pointer, key and form.
template <class T, class Visit>
void EachField(const T& value, Visit visit) {
  using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
  boost::mp11::mp_for_each<Members>([&](auto member) {
    std::string_view key = member.name;
    auto form = FieldForm::kUsual;
    const auto apply = [&](const auto& rule) {
      if constexpr (std::is_same_v<decltype(rule.member),
                                   std::remove_const_t<decltype(member.pointer)>>) {
        if (rule.member != member.pointer) return;
        form = rule.form;
        if (!rule.key.empty()) key = rule.key;
      }
    };
    if constexpr (requires { FieldRules(value); })
      std::apply([&](const auto&... rules) { (apply(rules), ...); }, FieldRules(value));
    visit(member.pointer, key, form);
  });
}

template <class T>
json::value Write(const T& value, FieldForm form = {}) {
  if constexpr (Optional<T>) {
    return value ? Write(*value, form) : json::value();
  } else if constexpr (std::is_same_v<T, WallTime>) {
    if (form == FieldForm::kNanoseconds) return value.time_since_epoch().count();
    return json::string(FormatTimestamp(value));
  } else if constexpr (std::is_same_v<T, Duration>) {
    if (form == FieldForm::kSeconds) return Seconds(value);
    return json::string(FormatDuration(value));
  } else if constexpr (std::is_enum_v<T>) {
    return json::string(NameIn(EnumNames(value), value));
  } else if constexpr (std::is_arithmetic_v<T> || Raw<T>) {
    return json::value(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return json::string(value);
  } else if constexpr (Identifier<T>) {
    return json::string(value.text);
  } else if constexpr (Struct<T>) {
    return Record<T>::Encode(value);
  } else if constexpr (Map<T>) {
    json::object fields;
    for (const auto& [key, item] : value) fields[Write(key).get_string()] = Write(item);
    return fields;
  } else {
    json::array items;
    for (const auto& item : value) items.push_back(Write(item));
    return items;
  }
}

template <class T>
bool ReadScalar(const json::value& from, T& into, FieldForm form) {
  const JsonView view(from);
  const auto take = [&](const auto& parsed) {
    if (parsed) into = *parsed;
    return static_cast<bool>(parsed);
  };
  if constexpr (std::is_same_v<T, WallTime>) {
    if (form != FieldForm::kNanoseconds) return take(ParseTimestamp(view.Text()));
    into = WallTime(Duration(view.Integer()));
    return from.is_int64();
  } else if constexpr (std::is_same_v<T, Duration>) {
    if (form != FieldForm::kSeconds) return take(ParseDuration(view.Text()));
    // Some 250 years, which nanoseconds can still count.
    into = std::chrono::round<Duration>(
        std::chrono::duration<double>(std::clamp(view.Number(), -8e9, 8e9)));
    return from.is_number();
  } else if constexpr (std::is_enum_v<T>) {
    const std::span<const std::string_view> names = EnumNames(into);
    const auto found = std::ranges::find(names, view.Text());
    if (found != names.end()) into = static_cast<T>(found - names.begin());
    return found != names.end();
  } else if constexpr (std::is_same_v<T, bool>) {
    into = view.Flag();
    return from.is_bool();
  } else if constexpr (std::is_integral_v<T>) {
    const auto number = view.Integer();
    into = static_cast<T>(number);
    return from.is_number() && !from.is_double() && std::in_range<T>(number) &&
           (form != FieldForm::kCount || (number >= 0 && number <= 1'000'000'000));
  } else if constexpr (std::is_floating_point_v<T>) {
    into = view.Number();
    return from.is_number();
  } else {
    into = T{view.String()};
    return from.is_string();
  }
}

// An error with no message stands for the caller's key.
template <class T>
Result<void> Read(const json::value& from, T& into, FieldForm form = {}) {
  const JsonView view(from);
  const auto valid_if = [](bool valid) { return valid ? Result<void>() : Error(); };
  if constexpr (Optional<T>) {
    into = typename T::value_type{};
    return Read(from, *into, form);
  } else if constexpr (std::is_same_v<T, json::object>) {
    into = view.Object();
    return valid_if(from.is_object());
  } else if constexpr (std::is_same_v<T, json::array>) {
    into = view.Array();
    return valid_if(from.is_array());
  } else if constexpr (Struct<T>) {
    auto read = from.is_object() ? Record<T>::Decode(view) : Error();
    if (read) into = std::move(*read);
    return WithoutValue(read);
  } else if constexpr (Map<T>) {
    for (const auto& field : view.Object()) {
      auto& item = into[typename T::key_type{std::string(field.key())}];
      if (auto read = Read(field.value(), item); !read) return read;
    }
    return valid_if(from.is_object());
  } else if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
    for (const auto& element : view.Array()) {
      typename T::value_type item{};
      if (auto read = Read(element, item); !read) return read;
      into.insert(into.end(), std::move(item));
    }
    return valid_if(from.is_array());
  } else {
    return valid_if(ReadScalar(from, into, form));
  }
}

template <class T>
bool IsLeftOut(const T& value, FieldForm form) {
  if constexpr (Optional<T>) {
    return !value && form != FieldForm::kOrNull;
  } else if constexpr (requires { value.empty(); }) {
    return form == FieldForm::kIfSet && value.empty();
  } else if constexpr (Struct<T>) {
    return false;
  } else {
    return form == FieldForm::kIfSet && value == T{};
  }
}

}  // namespace record_detail

template <class T>
json::object Record<T>::Encode(const T& value) {
  json::object fields;
  record_detail::EachField(value, [&](auto member, std::string_view key, FieldForm form) {
    if (!record_detail::IsLeftOut(value.*member, form))
      fields[key] = record_detail::Write(value.*member, form);
  });
  return fields;
}

template <class T>
Result<T> Record<T>::Decode(JsonView fields) {
  T value{};
  Result<void> read;
  record_detail::EachField(value, [&](auto member, std::string_view key, FieldForm form) {
    if (!read) return;
    if (fields[key]) {
      read = record_detail::Read(fields.Object().at(key), value.*member, form);
    } else if (form == FieldForm::kRequired || form == FieldForm::kCount) {
      read = Error();
    }
    if (!read && read.error().message.empty()) read = Error{"no valid \"" + std::string(key) + '"'};
  });
  if (!read) return read.error();
  return value;
}

template <class T>
json::object Encode(const T& value) {
  return Record<T>::Encode(value);
}

}  // namespace swarmctl
