#pragma once

#include <string>

#include "state/round.hpp"
#include "state/store.hpp"

// Whether a node may be restarted, and whether it is back. Each gives a reason, or nothing.
namespace swarmctl::planning {

// Ready, and for a manager reachable too.
bool IsUp(const state::Node& node);

// Raft could not go on without this manager.
std::optional<std::string> WhyQuorumNeeds(const state::Store& store, const state::Node& node);

// Asked before a node is taken out, and again, of a fresh list of nodes, before its command starts.
std::optional<std::string> WhyNotRestart(const state::Store& store, const state::Round& round,
                                         const state::NodeId& id);

// Of the tasks on a node that has been drained, one has yet to stop, or is a job that `force` would
// give up. A manager is only paused, so the tasks that are meant to stay there do not count.
std::optional<std::string> WhyTasksRemain(const state::Store& store, const state::Tasks& on_node,
                                          bool force);
std::string JobStillRuns(std::string_view job);

// A service that waited for the node does not run yet.
std::optional<std::string> WhyNotRestored(const state::Store& store, const state::RoundNode& entry);

// As in "w1 is ready and drained".
std::string DescribeNode(const state::Store& store, const state::RoundNode& entry);

}  // namespace swarmctl::planning
