#include "state/data_map.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <set>
#include "base/text.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 4> kCopyRoles{"home", "replica", "other", "spare"};

// Each node's hostname is stored once, since the record is bounded in size.
struct StoredEntryOfData {
  std::string service;
  std::string volume;
  std::string path;
  std::map<NodeId, DataCopy::Role> copies;
  WallTime seen_until;
  std::set<NodeId> released;
  bool ordered_home = false;
};
BOOST_DESCRIBE_STRUCT(StoredEntryOfData, (),
                      (service, volume, path, copies, seen_until, released, ordered_home))
auto FieldRules(const StoredEntryOfData& /*any*/) {
  using enum FieldForm;
  using Entry = StoredEntryOfData;
  return std::tuple{Field{&Entry::volume, kIfSet}, Field{&Entry::path, kIfSet},
                    Field{&Entry::seen_until, kNanoseconds}, Field{&Entry::released, kIfSet},
                    Field{&Entry::ordered_home, kIfSet}};
}

struct StoredDataMap {
  std::map<NodeId, std::string> hostnames;
  std::vector<StoredEntryOfData> entries;
  bool full = false;
};
BOOST_DESCRIBE_STRUCT(StoredDataMap, (), (hostnames, entries, full))

}  // namespace

static auto& EnumNames(DataCopy::Role /*any*/) { return kCopyRoles; }

std::string_view Name(DataCopy::Role role) { return kCopyRoles.at(static_cast<std::size_t>(role)); }

const DataCopy* DataEntry::On(const NodeId& node) const {
  const auto found = std::ranges::find(copies, node, &DataCopy::node);
  return found == copies.end() ? nullptr : &*found;
}

std::string DataEntry::Describe() const { return state::Describe({{kind, name}}); }

json::object EncodeDataMap(const DataMap& map) {
  StoredDataMap stored{.full = map.full};
  for (const auto& entry : map.entries) {
    auto& fields =
        stored.entries.emplace_back(StoredEntryOfData{.service = entry.service,
                                                      .seen_until = entry.seen_until,
                                                      .ordered_home = entry.ordered_home});
    (entry.kind == DataMount::Kind::kPath ? fields.path : fields.volume) = entry.name;
    for (const auto& copy : entry.copies) {
      stored.hostnames[copy.node] = copy.hostname;
      fields.copies[copy.node] = copy.role;
      if (copy.released) fields.released.insert(copy.node);
    }
  }
  return Encode(stored);
}

DataMap DecodeDataMap(const Result<OwnConfig>& config) {
  auto stored = config ? config->As<StoredDataMap>() : config.error();
  if (!stored) return {.unreadable = stored.error().message};
  DataMap map{.full = stored->full};
  for (const auto& fields : stored->entries) {
    const bool path = !fields.path.empty();
    if (fields.service.empty() || (!path && fields.volume.empty()))
      return {.unreadable =
                  fmt::format("in the config {}, an entry has no name", Quote(config->name))};
    DataEntry entry{.service = fields.service,
                    .kind = path ? DataMount::Kind::kPath : DataMount::Kind::kVolume,
                    .name = path ? fields.path : fields.volume,
                    .seen_until = fields.seen_until,
                    .ordered_home = fields.ordered_home};
    for (const auto& [node, role] : fields.copies)
      entry.copies.push_back({node, stored->hostnames[node], role, fields.released.contains(node)});
    map.entries.push_back(std::move(entry));
  }
  std::ranges::sort(map.entries, {},
                    [](const DataEntry& one) { return std::tie(one.service, one.kind, one.name); });
  return map;
}

}  // namespace swarmctl::state
