#pragma once

#include <string>
#include <vector>

#include "state/local_data.hpp"
#include "state/own_config.hpp"

namespace swarmctl::state {

// A volume or a path as it is on one node.
struct DataCopy {
  enum class Role {
    kHome,     // The true copy. The service belongs on this node.
    kReplica,  // That of one of several interchangeable replicas, while it runs there.
    kOther,    // The service has run here away from its home, so this may have writes of its own.
    kSpare,    // Someone has said that it does not matter. Only this role blocks nothing.
  };

  NodeId node;
  std::string hostname;  // The node may be gone.
  Role role = Role::kHome;
  bool released = false;  // A drain has said `move`, so the next node becomes the home.

  bool IsHome() const { return role == Role::kHome || role == Role::kReplica; }
  bool operator==(const DataCopy&) const = default;
};

std::string_view Name(DataCopy::Role role);

// One volume or path of one service. Services that use the same name may mean different nodes, so
// each has an entry of its own.
struct DataEntry {
  std::string service;  // By name, which outlasts the service.
  DataMount::Kind kind = DataMount::Kind::kVolume;
  std::string name;  // With the slot's number filled in, if it has one.
  std::vector<DataCopy> copies;
  // Ended tasks that were created until then are accounted for. Without this, a task that Swarm
  // still lists would bring back a copy that an operator has forgotten.
  WallTime seen_until;
  bool ordered_home = false;  // By `swarmctl data use`, until the service runs there.

  const DataCopy* On(const NodeId& node) const;
  std::string Describe() const;  // As `local volume "db"`.
  bool operator==(const DataEntry&) const = default;
};

// swarmctl.data: which nodes have each local volume or path. The leader and `swarmctl data` both
// write it, each with the version that it read.
struct DataMap {
  static constexpr std::size_t kMostBytes = 256UL << 10U;

  std::vector<DataEntry> entries;  // In the order of their services' names.
  bool full = false;               // Some copies that matter did not fit.
  // Why the record could not be read. Nothing that rests on it may be done then.
  std::string unreadable;

  bool operator==(const DataMap&) const = default;
};

json::object EncodeDataMap(const DataMap& map);
// Empty if the config does not exist.
DataMap DecodeDataMap(const Result<OwnConfig>& config);

}  // namespace swarmctl::state
