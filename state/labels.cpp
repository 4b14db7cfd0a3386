#include "state/labels.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace swarmctl::state {

std::optional<bool> ReadFlagLabel(JsonView labels, std::string_view name) {
  const auto label = labels[name];
  if (!label) return std::nullopt;
  return EqualsIgnoringCase(Trim(label.Text()), "true");
}

Result<json::object> OpenRecord(std::string_view name, std::string_view text, std::int64_t newest) {
  auto parsed = ParseJson(text);
  if (!parsed) return Error{fmt::format("label {} is {}", name, parsed.error().message)};
  const auto format = JsonView(*parsed)["v"].Integer();
  if (format > newest) {
    return Error{fmt::format("label {} has format {}, from a newer swarmctl", name, format)};
  }
  if (format < 1) return Error{fmt::format("label {} has no format version", name)};
  return std::move(parsed->get_object());
}

std::string SealRecord(const json::object& fields) {
  json::object record{{"v", kLabelFormat}};
  record.insert(fields.begin(), fields.end());
  return ToJsonText(record);
}

void SetLabel(json::object& spec, std::string_view name, std::string_view value) {
  ObjectAt(spec, "Labels")[name] = value;
}

void EraseLabel(json::object& spec, std::string_view name) {
  if (JsonView(spec)["Labels"][name]) ObjectAt(spec, "Labels").erase(name);
}

}  // namespace swarmctl::state
