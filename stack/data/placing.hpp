#pragma once

#include <optional>
#include <set>

#include "state/store.hpp"

// Which nodes the new tasks of a service must go to, so that they find its data.
namespace swarmctl::stack {

// A service just before a deploy writes it.
struct Deployed {
  const state::Store& store;
  state::Tasks tasks;                    // None if it is to be created.
  std::optional<state::MoveRecord> pin;  // The one that it has.
  std::set<state::NodeId> taken_over;    // The homes of a service whose place it takes.
  std::int64_t replicas = 0;             // In its live spec.
  bool replaces_tasks = false;           // The write makes Swarm replace them.
  bool stops_all = false;                // They must all exit before any new one starts.

  // Those that Swarm means to run, and has given a node that is up.
  std::map<state::NodeId, std::int64_t> TasksByNode() const;
  std::int64_t MostPerNode() const;
};

struct Placing {
  std::set<state::NodeId> nodes;  // Empty if any will do.
  std::int64_t per_node = 1;
  // How many replicas have data on those nodes. Any others must wait until the pin is off.
  std::int64_t replicas = 0;
  // Each replica has a volume of its own, so it finds its node only while no other place is free.
  bool one_by_one = false;
  bool more_to_start = false;  // So this write starts one replica, and another write the next.
};

// Each of its replicas has a volume of its own.
bool HasVolumePerSlot(const state::Service& service);

// The nodes that have its data. Empty if it has none yet, or if it may move.
std::set<state::NodeId> NodesWithData(const state::Service& service, const Deployed& deployed);

// Fails, with the way out, if its tasks cannot be started with their data.
Result<Placing> PlaceWithData(const state::Service& service, const Deployed& deployed);

}  // namespace swarmctl::stack
