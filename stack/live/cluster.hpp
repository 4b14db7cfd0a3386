#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"
#include "state/image.hpp"
#include "state/node.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {

// In the order of creation.
enum class Kind { kNetwork, kSecret, kConfig, kService };

std::string_view Name(Kind kind);

// "/services", or with an ID "/services/ID".
std::string PathOf(Kind kind, std::string_view id = {});

// A network, secret, config or service, as the Engine gave it.
struct Live {
  Kind kind = Kind::kService;
  json::object raw;

  JsonView Spec() const { return kind == Kind::kNetwork ? JsonView(raw) : JsonView(raw)["Spec"]; }
  std::string Id() const { return JsonView(raw)[kind == Kind::kNetwork ? "Id" : "ID"].String(); }
  std::string Name() const { return Spec()["Name"].String(); }
  std::int64_t Version() const { return JsonView(raw)["Version"]["Index"].Integer(); }
  std::string_view Label(std::string_view name) const { return Spec()["Labels"][name].Text(); }
  std::string_view Owner() const;  // Its stack; empty if it has none.
};

using LiveByName = std::map<std::string, Live, std::less<>>;
using NetworkNames = std::map<std::string, std::string, std::less<>>;  // By ID.

// One stack's tasks, and what judging them needs.
struct StackTasks {
  std::map<std::string, std::vector<json::object>> by_service;  // Keyed by its ID.
  std::set<std::string, std::less<>> down_nodes;
  std::vector<state::Node> nodes;
  WallTime read_at;

  std::span<const json::object> Of(const Live& service) const;
};

// All of every stack, since names, ports and networks are shared; but one stack's tasks.
struct Cluster {
  std::string api_version;
  LiveByName networks;  // Of two with one name, the one with swarm scope.
  LiveByName secrets;
  LiveByName configs;
  LiveByName services;
  NetworkNames network_names;
  StackTasks stack_tasks;
  state::Tasks other_tasks;  // Of the services outside the stack that mount its data too.
  state::Images images;      // Those of the stack's services that the manager has.

  const LiveByName& All(Kind kind) const;
  const Live* Find(Kind kind, std::string_view name) const;
};

}  // namespace swarmctl::stack
