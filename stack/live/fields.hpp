#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stack/live/cluster.hpp"

namespace swarmctl::stack {

// A spec as paths and JSON values, without whatever Swarm would fill in by itself. Two specs mean
// the same exactly when their fields are equal. Lists whose order means nothing are keyed by name:
//   TaskTemplate.ContainerSpec.Mounts[/data].Source = "shop_data"
using Fields = std::map<std::string, std::string, std::less<>>;

Fields ServiceFields(JsonView spec, const NetworkNames& networks);

// What the Engine may add to a network's options.
inline constexpr std::string_view kEngineNetworkOptions[] = {
    "com.docker.network.driver.overlay.vxlanid_list",
    "com.docker.network.enable_ipv4",
    "com.docker.network.enable_ipv6",
    "com.docker.network.windowsshim.hnsid",
};

// `wanted` says which of the settings that Swarm can choose were chosen by the manifest.
Fields NetworkFields(JsonView spec, JsonView wanted);

// Of a secret or a config; the name and the data are left out.
Fields DataFields(JsonView spec);

// The parts of a TaskTemplate whose change makes Swarm replace every task.
Fields TaskFields(JsonView task_template);

// Whether a task was made from the service's present spec, as far as those parts go.
bool IsOfSpec(const StackTask& task, const Live& service);

struct FieldChange {
  std::string path;
  // Nothing means absent or the default. A value that may be a secret reads "(hidden)".
  std::optional<std::string> live;
  std::optional<std::string> wanted;
};

std::vector<FieldChange> Compare(const Fields& live, const Fields& wanted, bool show_env = false);

// Swarm replaces every task for this change to a service.
bool RestartsTasks(const FieldChange& field);

// "Replicated", "Global", "ReplicatedJob" or "GlobalJob".
std::string_view ModeOf(JsonView spec);
inline bool IsJob(JsonView spec) { return ModeOf(spec).ends_with("Job"); }

}  // namespace swarmctl::stack
