#pragma once

#include <optional>

#include "planning/model/constraints.hpp"
#include "state/store.hpp"

// Keeping a service with its local data while its node is away.
namespace swarmctl::planning {

// What someone has said of the service's data, or nothing if nobody has. The first of these
// decides: its labels, an operator's request, SWARMCTL_LOCAL_DATA, a node's own request. A service
// with no local data always moves.
std::optional<state::LocalData> ChooseLocalData(const state::Service& service,
                                                const state::DataRequest& request);

// Whether it stays with its data in a drain. It does unless someone has said that it may move. A
// node's own request also moves replicas that are interchangeable.
bool Keeps(const state::Service& service, const state::DataRequest& request);

// Several replicas that all mount the same names, so that Swarm cannot tell them apart.
bool Interchangeable(const state::Service& service);

// If it starts elsewhere, that is a harm: it has local data, and neither a label nor
// SWARMCTL_LOCAL_DATA says that it may move.
bool MindsItsData(const state::Service& service);

// It has one replica and only plain named volumes, so a copy needs no more from an operator.
bool IsPlainToCopy(const state::Service& service);
// Its label also says `copy`, so a pass that may interrupt it moves it with its data.
bool CopiedByPasses(const state::Service& service);

// Its owner's constraints name one node, so it needs no pin of ours.
bool PinnedByOwner(const state::Service& service);

// Its owner's constraints leave its tasks no other node, even if a new worker joins.
bool TiedToItsNodes(const state::Service& service, const state::Store& store);
// The same, for callers that ask it of many services.
bool TiedToItsNodes(const state::Service& service, const NodeFinder& nodes);

// We have pinned it for this node, in both of its specs, so that a rollback does not unpin it.
bool PinnedFor(const state::Service& service, const state::NodeId& node);

// A quick test: false if a pin to that many homes, and more than one, would exclude too many nodes.
bool MayPinAmong(std::size_t nodes, std::size_t homes);

// Edits under which its tasks can start only on `homes`, and only `per_node` on each. So that a pin
// never puts a second task on a volume, its updates stop the old task first, unless its owner
// allows overlap. Nothing if there is no home, or if too many nodes would have to be excluded.
std::optional<state::SpecEdits> PinTo(const state::Service& service,
                                      const std::set<state::NodeId>& homes, std::int64_t per_node,
                                      const std::vector<state::NodeId>& all_nodes);

// Placement edits under which a stopped task can start only where it was. Constraints apply to a
// whole service, so with several replicas that takes the same number of them on each of their
// nodes.
std::optional<state::SpecEdits> PinFor(const state::Workload& workload,
                                       const std::vector<state::NodeId>& all_nodes);

}  // namespace swarmctl::planning
