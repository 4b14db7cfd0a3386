#pragma once

#include <optional>
#include <set>
#include <string>

#include "compose/convert.hpp"
#include "stack/live/cluster.hpp"
#include "state/store.hpp"

// What the stack commands know of local data. None of it needs a running controller.
namespace swarmctl::stack {

// Of the spec's local volumes and writable bind mounts.
std::set<std::string> DataNames(JsonView spec);

// Some service of the stack has such a mount: in its files, or as it is.
bool MountsData(const compose::UnresolvedStack& stack);
bool MountsData(std::string_view stack, const Cluster& cluster);

// The record that the controller has published about itself. Empty if there is none.
json::object PublishedRecord(const Cluster& cluster);

// The cluster under the controller's rules for data, with all that its tasks show of where data is.
state::Store StoreOf(const Cluster& cluster);

// `spec` is its owner's, and may leave out what the Engine fills in.
state::Service ServiceOfSpec(const std::string& name, json::object spec,
                             const state::DataRules& rules = {});

// Its container may exist, and so may be using its volumes.
bool MayBeWriting(const state::Task& task, const state::Store& store);

// Printable. It also knows a node that has left, if that had data.
std::string HostnameOfHome(const state::NodeId& node, const state::Store& store);

// Says that the node has left with the service's data, and names the ways out.
std::string DescribeLostHome(std::string_view service, std::string_view hostname);

// Why the service is not with its data: it runs elsewhere, or the node is gone. Empty if it is.
std::string FindDataTrouble(const state::Workload& workload, const state::Store& store);

// The record of data, with where this stack's is. Nothing if the stored one says so already.
std::optional<json::object> PlanRemembering(std::string_view stack, const Cluster& cluster);

}  // namespace swarmctl::stack
