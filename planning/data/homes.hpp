#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "state/store.hpp"

// Questions about where a service's data is. They are answered from Store::Data.
namespace swarmctl::planning {

// The name that the mount has for one replica of the service.
std::string NameForSlot(const state::DataMount& mount, std::string_view service, std::int64_t slot);

// The entries under a service's name, also for what it no longer mounts.
std::span<const state::DataEntry> EntriesOf(const state::DataMap& map, std::string_view service);

// Null if there is no such service.
const state::Workload* WorkloadCalled(const state::Store& store, std::string_view name);

// The entry is for something that the service mounts.
bool Mounts(const state::Service& service, const state::DataEntry& entry);

// The nodes that have the true copies of what the service mounts. It need not exist yet: one that
// takes the place of a removed service, under any name, has that one's homes. Empty if it has never
// run. A node that is gone is still a home, and one that a drain has released is not.
std::set<state::NodeId> HomesOf(const state::Service& service, const state::Store& store);

// The one entry that a removed service has left for this volume, if `service` may take it over.
const state::DataEntry* InheritedEntry(const state::DataMap& map, const state::Service& service,
                                       const state::DataMount& mount, const state::Store& store);

// A service that runs on a node which does not have its data.
struct Away {
  std::string service;
  std::string data;                   // As `local volume "db"`.
  state::DataCopy at;                 // Where it runs.
  std::vector<state::DataCopy> home;  // Where its data is.
  bool home_is_up = true;

  // A sentence that names both nodes, and the ways out.
  std::string Describe() const;
};
std::optional<Away> FindAway(const state::Workload& workload, const state::Store& store);
std::vector<Away> FindAway(const state::Store& store);

}  // namespace swarmctl::planning
