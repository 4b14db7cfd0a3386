#include "state/data_map.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 4> kCopyRoles{"home", "replica", "other", "spare"};

json::object EncodeDataEntry(const DataEntry& entry, json::object& hostnames) {
  json::object copies;
  json::array released;
  for (const auto& copy : entry.copies) {
    hostnames[copy.node.text] = copy.hostname;
    copies[copy.node.text] = Name(copy.role);
    if (copy.released) released.emplace_back(copy.node.text);
  }
  json::object fields{{"service", entry.service},
                      {entry.kind == DataMount::Kind::kPath ? "path" : "volume", entry.name},
                      {"copies", std::move(copies)},
                      {"seen_until", entry.seen_until.time_since_epoch().count()}};
  if (!released.empty()) fields["released"] = std::move(released);
  if (entry.ordered_home) fields["ordered_home"] = true;
  return fields;
}

Result<DataEntry> DecodeDataEntry(JsonView fields, JsonView hostnames) {
  const bool path = static_cast<bool>(fields["path"]);
  DataEntry entry{.service = fields["service"].String(),
                  .kind = path ? DataMount::Kind::kPath : DataMount::Kind::kVolume,
                  .name = fields[path ? "path" : "volume"].String(),
                  .seen_until = WallTime(Duration(fields["seen_until"].Integer())),
                  .ordered_home = fields["ordered_home"].Flag()};
  if (entry.service.empty() || entry.name.empty()) return Error{"an entry has no name"};
  const auto released = fields["released"].Strings();
  for (const auto& [node, text] : fields["copies"].StringMap()) {
    const auto* role = std::ranges::find(kCopyRoles, text);
    if (role == kCopyRoles.end()) return Error{"a copy has the unknown role " + Quote(text)};
    entry.copies.push_back({{node},
                            hostnames[node].String(),
                            static_cast<DataCopy::Role>(role - kCopyRoles.begin()),
                            std::ranges::count(released, node) > 0});
  }
  return entry;
}

}  // namespace

std::string_view Name(DataCopy::Role role) { return kCopyRoles.at(static_cast<std::size_t>(role)); }

const DataCopy* DataEntry::On(const NodeId& node) const {
  const auto found = std::ranges::find(copies, node, &DataCopy::node);
  return found == copies.end() ? nullptr : &*found;
}

std::string DataEntry::Describe() const { return state::Describe({{kind, name}}); }

json::object EncodeDataMap(const DataMap& map) {
  json::object hostnames;
  json::array entries;
  for (const auto& entry : map.entries) entries.push_back(EncodeDataEntry(entry, hostnames));
  return {{"hostnames", std::move(hostnames)}, {"entries", std::move(entries)}, {"full", map.full}};
}

DataMap DecodeDataMap(const Result<OwnConfig>& config) {
  if (!config) return {.unreadable = config.error().message};
  if (!config->unreadable.empty()) return {.unreadable = config->unreadable};
  const JsonView record(config->record);
  DataMap map{.full = record["full"].Flag()};
  for (const auto fields : record["entries"].Items()) {
    auto entry = DecodeDataEntry(fields, record["hostnames"]);
    if (!entry)
      return {.unreadable =
                  fmt::format("in the config {}, {}", Quote(config->name), entry.error().message)};
    map.entries.push_back(std::move(*entry));
  }
  std::ranges::sort(map.entries, {},
                    [](const DataEntry& one) { return std::tie(one.service, one.kind, one.name); });
  return map;
}

}  // namespace swarmctl::state
