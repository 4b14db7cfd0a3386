#pragma once

#include <optional>

#include "state/store.hpp"

// Keeping a service with its local data while its node is away.
namespace swarmctl::planning {

// What a drain does with the service, or nothing if neither its labels nor the request say. Then
// it moves. A service with no local data always does.
std::optional<state::LocalData> ChooseLocalData(const state::Service& service,
                                                std::optional<state::LocalData> request);

// A service that is pinned already stays so until someone asks for it to move.
bool Keeps(const state::Service& service, std::optional<state::LocalData> request);

// If it starts elsewhere, that is a harm: it has local data, and no label says that it may move.
bool MindsItsData(const state::Service& service);

// Its owner's constraints name one node, so it needs no pin of ours.
bool PinnedByOwner(const state::Service& service);

// Its owner's constraints leave its tasks no other node, even if a new worker joins.
bool TiedToItsNodes(const state::Service& service, const state::Store& store);

// We have pinned it for this node, in both of its specs, so that a rollback does not unpin it.
bool PinnedFor(const state::Service& service, const state::NodeId& node);

// Placement edits under which a stopped task can start only where it was. Constraints apply to a
// whole service, so with several replicas that takes the same number of them on each of their
// nodes.
std::optional<state::SpecEdits> PinFor(const state::Workload& workload,
                                       const std::vector<state::NodeId>& all_nodes);

}  // namespace swarmctl::planning
