#pragma once

#include "base/json.hpp"
#include "reconcilers/control.hpp"

namespace swarmctl::reconcilers {

// The JSON of each reply, as docs/reference/http-api.md describes it.
json::object ToJson(const DrainReport& report);
json::object ToJson(const UndrainReport& report);
json::object ToJson(const TurnReport& report);
json::object ToJson(const Status& status);
json::object ToJson(const Status::Pass& pass);
json::object ToJson(const Status::Skip& skip);
json::object ToJson(const Preview& preview);

template <class T, class Convert>
json::array ToJsonArray(const std::vector<T>& items, Convert convert) {
  json::array array;
  for (const auto& item : items) array.emplace_back(convert(item));
  return array;
}

}  // namespace swarmctl::reconcilers
