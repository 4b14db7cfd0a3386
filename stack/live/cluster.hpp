#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"
#include "planning/health/assess.hpp"
#include "state/image.hpp"
#include "state/store.hpp"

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

using planning::TaskHealth;

// A task, with the JSON that it was decoded from. Only that has its spec and its ports.
struct StackTask : state::Task {
  json::object raw;

  JsonView Raw() const { return JsonView(raw); }
};

// One stack's tasks, and what judging them needs.
struct StackTasks {
  std::map<std::string, std::vector<StackTask>> by_service;  // Keyed by its ID.
  state::Store nodes;                                        // It holds no services.
  WallTime read_at;

  Result<void> Add(json::object raw);
  std::span<const StackTask> Of(const Live& service) const;
  TaskHealth Assess(const state::Task& task) const { return planning::Assess(task, nodes); }
  bool Serves(const state::Task& task) const { return planning::Serves(task, nodes); }
  // The IDs of the nodes where a task of the service serves: with an `image`, a task of that image.
  std::set<std::string> NodesServing(const Live& service, std::string_view image = {}) const;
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
