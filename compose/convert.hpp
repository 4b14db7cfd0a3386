#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

inline constexpr std::string_view kNamespaceLabel = "com.docker.stack.namespace";
inline constexpr std::string_view kImageLabel = "com.docker.stack.image";
inline constexpr std::string_view kProtectedLabel = "swarmctl.protected";

// An entry of a service's depends_on.
struct Dependency {
  enum Condition { kStarted, kHealthy, kCompleted };

  std::string service;  // Its name in Swarm.
  Condition condition = kStarted;
  bool required = true;  // If not, its failure holds nothing back.

  bool operator==(const Dependency&) const = default;
};

// A service, network, secret or config.
struct Resource {
  std::string key;    // Its name in the manifest.
  std::string name;   // Its name in Swarm.
  std::string where;  // "FILE:LINE: KEY.PATH", to begin a message about it.
  json::object spec;  // As the Engine API takes it, but for the Data of a secret or config.
  std::string data;   // That Data, not encoded.
  std::vector<Dependency> depends_on;  // Of a service. They may form a cycle.
  bool must_complete = false;          // Another service waits for this one's tasks to end.
};

// Every list of resources is sorted by name, and equal input gives identical bytes.
struct StackContents {
  std::string name;
  std::vector<Resource> services;
  std::vector<Resource> networks;
  std::vector<Resource> configs;
  std::vector<Resource> secrets;
  std::vector<std::string> external_networks;  // That must exist: not "host" or "bridge".
  std::vector<std::string> warnings;
  std::vector<std::string> inactive_services;  // Left out, as none of their profiles is active.
  std::set<std::string> unknown_profiles;      // Active, though no service has them.
};

// A field that Engine API versions below 1.`minor` drop without a word.
struct ApiNeed {
  std::string where;
  int minor = 0;
};

// Services name their secrets and configs but hold no IDs, so Swarm would refuse them.
struct UnresolvedStack : StackContents {
  std::vector<ApiNeed> api_needs;
};

// Ready to be sent.
struct Stack : StackContents {};

enum class DataKind { kSecret, kConfig };

struct Resolved {
  std::string id;
  std::string name;  // May differ from the name asked for, when the object has versions.
  json::object labels;
};

struct Target {
  std::string api_version;  // As negotiated, such as "1.41".
  // Asked about each secret and config that the stack defines or uses. Nothing: no such object.
  std::function<std::optional<Resolved>(DataKind kind, const std::string& name)> resolve;
};

// An error's message has one line for each problem: "FILE:LINE: KEY.PATH: what is wrong".
Result<UnresolvedStack> ConvertUnresolved(const Manifest& manifest);
Result<Stack> Convert(const Manifest& manifest, const Target& target);
Result<Stack> Convert(const UnresolvedStack& unresolved, const Target& target);

}  // namespace swarmctl::compose
