#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace swarmctl::state {

// What a drain does with a service whose data is on the node.
enum class LocalData {
  kKeep,  // The service stops, and waits for the node.
  kMove,  // It starts elsewhere, without the data.
};

std::string_view Name(LocalData choice);
Result<LocalData> ParseLocalData(std::string_view text);

// Names the volumes and bind mounts that do not follow a task to another node. Empty if none.
std::string DescribeLocalMounts(JsonView mounts);

// The sources of the CSI mounts. The spec does not say whether several nodes can use one at once.
std::vector<std::string> ClusterVolumesOf(JsonView mounts);

// From the reply to GET /volumes: the sources that several nodes can use at once.
using SharedVolumes = std::set<std::string>;
SharedVolumes DecodeSharedVolumes(JsonView reply);

}  // namespace swarmctl::state
