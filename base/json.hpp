#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace swarmctl {

namespace json = boost::json;

// Reads JSON the way Go wrote it: a field that is absent, null or of another type is its zero
// value. The value must outlive the view.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const json::value& value) : value_(&value), object_(value.if_object()) {}
  explicit JsonView(const json::object& object) : object_(&object) {}

  JsonView operator[](std::string_view key) const {
    const auto* field = object_ == nullptr ? nullptr : object_->if_contains(key);
    return field == nullptr ? JsonView() : JsonView(*field);
  }

  // Present and not null.
  explicit operator bool() const {
    return object_ != nullptr || (value_ != nullptr && !value_->is_null());
  }

  std::string_view Text() const;
  std::string String() const { return std::string(Text()); }
  std::int64_t Integer() const;
  double Number() const;
  bool Flag() const;
  const json::array& Array() const;
  const json::object& Object() const;
  std::vector<JsonView> Items() const;
  std::vector<std::string> Strings() const;
  std::map<std::string, std::string, std::less<>> StringMap() const;
  json::value Copy() const;

 private:
  const json::value* value_ = nullptr;
  const json::object* object_ = nullptr;
};

inline constexpr std::size_t kDeepestJson = 64;  // Levels of nesting.
Result<json::value> ParseJson(std::string_view text);

// On one line. A double reads 42.0 or 0.25, and is null if it is not finite. Characters that
// a terminal would obey are escaped.
std::string ToJsonText(const json::value& value);

// The same, indented by two spaces, keys in their own order, with no final newline.
std::string ToPrettyJsonText(const json::value& value);

// As ==, which in Boost 1.81 copies each field at each level, and so is slow over a whole list.
bool SameFields(const json::object& one, const json::object& other);

// The object under `key`, made empty first if it is absent or not an object.
json::object& ObjectAt(json::object& parent, std::string_view key);

}  // namespace swarmctl
