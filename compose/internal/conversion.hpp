#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compose/convert.hpp"
#include "compose/internal/node.hpp"
#include "compose/internal/shape.hpp"

namespace swarmctl::compose {

// The state of one manifest on its way to a stack.
struct Conversion {
  const Manifest& manifest;
  const Node& root;  // Normalized and merged.
  Report& report;
  std::vector<ApiNeed> needs;
  std::set<std::string> used_networks;  // By key.

  std::size_t comparisons = 0;  // Made for suggestions.

  std::map<std::string, Source> env_files;  // By path: each is read once.

  json::object EmitObject(const Node& record, const Shape& shape);

  // Likewise, over the fields that `object` already has.
  void EmitInto(json::object& object, const Node& record, const Shape& shape);

  // The entry `key` of a top-level section, or null.
  const Node* Find(std::string_view section, std::string_view key) const;

  // Likewise, but its absence is an error at `use`.
  const Node* Require(std::string_view section, std::string_view key, const Place& use);

  // What Swarm calls the network, volume, secret or config that `definition` defines.
  std::string NameOf(const Node& definition) const;
  std::string Scoped(std::string_view key) const;

  void AddNamespaceLabel(json::object& spec) const;
};

inline bool IsExternal(const Node& definition) { return definition["external"].Value().Flag(); }

// False for the networks that every engine has of its own.
inline bool IsUserNetwork(std::string_view name) {
  return name != "default" && name != "bridge" && name != "host" && name != "none" &&
         !name.starts_with("container:");
}

// It has no profiles, or one that is active.
inline bool IsActive(const Node& service, const Manifest& manifest) {
  const auto& named = service["profiles"].children;
  return named.empty() || manifest.profiles.contains("*") ||
         std::ranges::any_of(named,
                             [&](auto& one) { return manifest.profiles.contains(one.text); });
}

Resource ConvertService(const Node& service, Conversion& conversion);

// Parts of a service.
std::vector<Dependency> ConvertDependencies(const Node& service, Conversion& conversion);
json::array ConvertEnvironment(const Node& service, Conversion& conversion);
json::array ConvertMounts(const Node& service, Conversion& conversion);
json::array ConvertAttachments(const Node& service, Conversion& conversion);
json::array ConvertFileReferences(const Node& service, DataKind kind, Conversion& conversion);

// What manifests and the Engine API call the parts of a secret or a config.
struct DataWords {
  std::string_view noun, section, list, name, id;
};

inline DataWords WordsFor(DataKind kind) {
  if (kind == DataKind::kSecret) return {"secret", "secrets", "Secrets", "SecretName", "SecretID"};
  return {"config", "configs", "Configs", "ConfigName", "ConfigID"};
}

}  // namespace swarmctl::compose
