#pragma once

#include <map>
#include <optional>
#include <vector>

#include "state/own_config.hpp"
#include "state/task.hpp"

namespace swarmctl::state {

struct Use {
  double memory_bytes = 0;  // The working set, as `docker stats` counts it.
  double cpus = 0;
};

// What an agent says of its node. It names no node, since the leader goes by where it came from.
struct UsageReport {
  // With that many, a report fits in the body that the HTTP API accepts.
  static constexpr std::size_t kMostContainers = 400;

  Use node;
  std::map<ContainerId, Use> containers;
};

// Keeps the containers that use the most memory, if there are too many.
json::object EncodeReport(const UsageReport& report);
Result<UsageReport> DecodeReport(std::string_view text);

// swarmctl.usage: the agents' reports, matched with Swarm's tasks. A node or a service that is not
// here has no data.
struct Usage {
  static constexpr std::size_t kMostServicesStored = 5000;

  struct OfNode {
    Use use;
    double memory_percent = 0;
    double cpu_percent = 0;
    double expected_percent = 0;  // Of memory, once its new tasks have grown.
    double outside_tasks = 0;     // Bytes that no task accounts for.
  };
  struct OfService {
    std::int64_t tasks = 0;  // That were measured.
    Use each;                // Their mean.
    // Bytes that one task will use once it has grown; and the same on each node where that differs.
    double weight = 0;
    std::map<NodeId, double> weight_on;

    double WeightOn(const NodeId& node) const {
      const auto found = weight_on.find(node);
      return found == weight_on.end() ? weight : found->second;
    }
  };

  WallTime time;
  std::map<NodeId, OfNode> nodes;
  std::map<ServiceId, OfService> services;
};

// Keeps the services that use the most memory, if there are too many.
json::object EncodeUsage(const Usage& usage);

// The figures are large, so while they stay true the leader writes only this, in a config of its
// own with the same label.
json::object EncodeUsageConfirmation(const Usage& stored, WallTime now);

// From the configs that have the label. Empty if the leader has neither written nor confirmed the
// figures lately.
Usage DecodeUsage(const std::vector<OwnConfig>& configs, WallTime now);

}  // namespace swarmctl::state
