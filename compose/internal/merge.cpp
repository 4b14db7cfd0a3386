#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "compose/internal/schema.hpp"
#include "compose/internal/shape.hpp"
#include "compose/internal/sorting.hpp"

namespace swarmctl::compose {
namespace {

// Below, `report` is null for a merge that Docker's CLI would never have made.
void MergeValue(Node& base, Node later, const Shape& shape, Report* report);

void WarnOfMerge(const Node& later, std::string_view docker_would, Report* report) {
  if (report == nullptr) return;
  report->Warn(later.place, "merged as the Compose specification says; docker stack deploy would " +
                                std::string(docker_would));
}

// Empty for an item that is only ever appended.
std::string Identity(const Node& item, const Shape& list, bool as_docker) {
  if (item.type == Node::Type::kScalar) return "=" + item.text;
  if (!as_docker && list.identity.empty()) return Fingerprint(item);
  if (!as_docker && list.element == &kFileReferenceShape) {
    return "=" + item[item["target"] ? "target" : "source"].text;
  }
  // One relative path names two files if it is written in two folders.
  std::string identity = item["path"] && item.origin != nullptr ? item.origin->directory : "";
  for (const auto key : list.identity) {
    const auto& part = item[key];
    const bool absent = IsZero(part.value) || (key == "protocol" && part.text == "tcp");
    identity += (absent ? "" : ToJsonText(part.value)) + "/";
  }
  return identity;
}

void WarnOfSharedPorts(const Node& ports, Report* report) {
  std::set<std::int64_t> seen;
  for (const auto& port : ports.children) {
    if (!seen.insert(port["published"].Value().Integer()).second) {
      WarnOfMerge(port, "keep one port for each published number", report);
    }
  }
}

void MergeList(Node& base, Node later, const Shape& shape, Report* report) {
  if (later.key == "aliases") WarnOfMerge(later, "drop the earlier aliases", report);
  std::unordered_map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < base.children.size(); ++i) {
    positions[Identity(base.children[i], shape, report != nullptr)] = i;
  }
  for (auto& item : later.children) {
    const auto identity = Identity(item, shape, report != nullptr);
    const auto earlier = identity.empty() ? positions.end() : positions.find(identity);
    if (earlier == positions.end()) {
      base.children.push_back(std::move(item));
      continue;
    }
    if (item.type == Node::Type::kScalar) WarnOfMerge(item, "repeat this item", report);
    base.children[earlier->second] = std::move(item);
  }
}

void MergeEntries(Node& base, Node later, const Shape& shape, Report* report) {
  std::map<std::string, Node> entries;
  for (auto& entry : base.children) entries[entry.key] = std::move(entry);
  for (auto& entry : later.children) {
    if (const auto earlier = entries.find(entry.key); earlier != entries.end()) {
      const auto& inner = *shape.Child(entry.key);
      MergeValue(earlier->second, std::move(entry), inner, report);
    } else {
      entries[entry.key] = std::move(entry);
    }
  }
  base.children.clear();
  for (auto& [key, entry] : entries) base.children.push_back(std::move(entry));
}

bool HasKeysBeyond(const Node& base, const Node& later) {
  return std::ranges::any_of(base.children, [&](const Node& entry) { return !later[entry.key]; });
}

// Options belong to one logging driver, so another driver starts afresh.
bool ChangesLogDriver(const Node& base, const Node& later, const Shape& shape) {
  return &shape == &kLoggingShape && base["driver"] && later["driver"] &&
         base["driver"].text != later["driver"].text;
}

void WarnOfReplacement(const Node& base, const Node& later, const Shape& shape, Report* report) {
  const bool emptied = shape.form == Shape::kScalar
                           ? IsZero(later.value) && !IsZero(base.value)
                           : later.children.empty() && !base.children.empty();
  // Docker's CLI does take an empty value for these, which it holds by pointer or in a map.
  const bool docker_agrees = shape.Has(Shape::kNullable) || later.key == "replicas";
  if (later.tag != Node::Tag::kNone) {
    WarnOfMerge(later, "ignore the tag", report);
  } else if (emptied && !docker_agrees) {
    WarnOfMerge(later, "keep the earlier value", report);
  } else if (later.key == "test" && shape.form == Shape::kList) {
    WarnOfMerge(later, "append this to the earlier test", report);
  }
}

void MergeValue(Node& base, Node later, const Shape& shape, Report* report) {
  if (!later && later.tag == Node::Tag::kNone && shape.form != Shape::kScalar) return;
  if (later.tag != Node::Tag::kNone || later.type != base.type || shape.form == Shape::kScalar ||
      shape.form == Shape::kAnything || shape.Has(Shape::kReplaced) ||
      ChangesLogDriver(base, later, shape)) {
    WarnOfReplacement(base, later, shape, report);
    base = std::move(later);
    return;
  }
  if (shape.form == Shape::kList) return MergeList(base, std::move(later), shape, report);

  if (shape.expand != nullptr && shape.Child("external") == &kFlagShape &&
      HasKeysBeyond(base, later)) {
    WarnOfMerge(later, "drop the earlier definition", report);
  }
  if (&shape == &kServiceShape && base["environment"] && later["env_file"]) {
    WarnOfMerge(later["env_file"], "let this override the earlier environment", report);
  }
  const bool had_mounts = static_cast<bool>(base["volumes"]);
  const bool had_ports = static_cast<bool>(base["ports"]);
  MergeEntries(base, std::move(later), shape, report);
  if (&shape != &kServiceShape || report == nullptr) return;
  if (had_ports) WarnOfSharedPorts(base["ports"], report);
  if (const auto mounts = std::ranges::find(base.children, "volumes", &Node::key); had_mounts) {
    // Docker's CLI sorts them here, and to Swarm another order is another service.
    SortBy(mounts->children, [](const Node& mount) { return mount["target"].text; });
  }
}

}  // namespace

void Merge(Node& base, Node later, const Shape& shape, Report& report) {
  MergeValue(base, std::move(later), shape, &report);
}

void MergeAsCompose(Node& base, Node later, const Shape& shape) {
  MergeValue(base, std::move(later), shape, nullptr);
}

void DropResets(Node& node) {
  std::erase_if(node.children, [](const Node& child) { return child.tag == Node::Tag::kReset; });
  for (auto& child : node.children) DropResets(child);
}

}  // namespace swarmctl::compose
