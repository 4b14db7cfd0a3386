#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "planning/model/constraints.hpp"
#include "planning/model/skip.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// Positions in a model. Both follow name order, so comparing them breaks ties by name.
using NodeIndex = std::uint32_t;
using ServiceIndex = std::uint32_t;

// Steering, with nodes given by their position in the model.
struct PlacementEdits {
  std::vector<NodeIndex> excluded;
  bool ignore_spread = false;
};

// Swarm's scheduler over a snapshot, which must outlive it: where a new task can land, and where it
// will. It does not model the scheduler's dislike of nodes with recent failures, or CSI volumes.
class SchedulerModel {
 public:
  struct Holding {
    NodeIndex node;
    int count;
  };

  explicit SchedulerModel(const state::Snapshot& cluster);

  NodeIndex NodeCount() const { return static_cast<NodeIndex>(nodes_.size()); }
  ServiceIndex ServiceCount() const { return static_cast<ServiceIndex>(services_.size()); }
  const state::Node& NodeAt(NodeIndex node) const { return *nodes_[node].node; }
  const state::Service& ServiceAt(ServiceIndex service) const {
    return WorkloadAt(service).service;
  }
  const state::Workload& WorkloadAt(ServiceIndex service) const {
    return *services_[service].workload;
  }
  std::optional<NodeIndex> Find(const state::NodeId& id) const;
  std::optional<ServiceIndex> Find(const state::ServiceId& id) const;

  // Ready and active, so that it may get tasks.
  bool IsOpen(NodeIndex node) const { return nodes_[node].open; }
  // See NodesUnsafeToUpdate. A task that comes or goes can update a node too, for its networks.
  bool UnsafeToUpdate(NodeIndex node) const { return unsafe_to_update_.contains(NodeAt(node).id); }
  // In node order. Tasks on nodes that are down are not counted.
  const std::vector<Holding>& Holders(ServiceIndex service) const {
    return services_[service].holders;
  }
  int CountOn(ServiceIndex service, NodeIndex node) const;
  int ReadyAtStart(ServiceIndex service) const { return services_[service].ready; }
  std::int64_t ReplicatedOn(NodeIndex node) const { return nodes_[node].replicated; }
  const state::Resources& FreeOn(NodeIndex node) const { return nodes_[node].free; }

  // Whether the node meets the service's constraints, platforms and plugins, open or not.
  bool Accepts(ServiceIndex service, NodeIndex node) const;
  // The filter that keeps one more task of the service off the node, if any does.
  std::optional<SkipReason> Obstacle(ServiceIndex service, NodeIndex node) const;
  // Nothing if some node has room; else the obstacle on the node that comes closest.
  std::optional<SkipReason> WhyNoRoom(ServiceIndex service) const;

  // The nodes that may get the service's next task, in name order. Swarm picks one at random.
  std::vector<NodeIndex> Candidates(ServiceIndex service, const PlacementEdits& edits = {}) const;
  // The same if all of them are `wanted`, and else none. It stops at the first that is not.
  std::vector<NodeIndex> CandidatesIfAll(ServiceIndex service, const PlacementEdits& edits,
                                         const std::function<bool(NodeIndex)>& wanted) const;

  // Edits after which every candidate is `wanted`, if there are any. Only nodes without the
  // service's tasks can be excluded: excluding any other would restart the tasks on it.
  std::optional<PlacementEdits> Steer(ServiceIndex service, PlacementEdits edits,
                                      const std::function<bool(NodeIndex)>& wanted) const;

  // Below zero if moving one task evens out the service's spread preferences; above if it skews.
  int SpreadChange(ServiceIndex service, NodeIndex from, NodeIndex to) const;
  // A quick test: false if SpreadChange is below zero for no destination.
  bool SpreadCouldGain(ServiceIndex service, NodeIndex from) const;

  void Add(ServiceIndex service, NodeIndex node, int count);
  // The same for tasks that reserve and publish what `made_as` says, as those of an earlier spec
  // do.
  void Add(ServiceIndex service, NodeIndex node, int count, const state::Service& made_as);
  void Close(NodeIndex node);
  void Reopen(NodeIndex node);  // Undoes Close.

 private:
  // One spread preference. A branch is a set of nodes that agree on it and on those before it.
  struct SpreadLevel {
    std::vector<int> branch_of;  // By node; numbered from 0.
    int branches = 0;
  };
  using Branches = std::vector<SpreadLevel>;

  struct CachedFilter {
    NodeFilter filter;
    std::vector<std::optional<bool>> verdicts;  // By node; worked out when first needed.
  };
  struct NodeEntry {
    const state::Node* node;
    bool open = false;
    int tasks = 0;
    std::int64_t replicated = 0;
    state::Resources free;
    std::map<std::string, int> ports;
  };
  struct ServiceEntry {
    const state::Workload* workload;
    CachedFilter* filter;
    const Branches* branches;
    std::vector<Holding> holders;
    int ready = 0;
  };

  const Branches* BranchesFor(const std::vector<std::string>& spread);
  void Occupy(ServiceIndex service, NodeIndex node, int count, const state::Service& made_as);
  int CountInBranch(ServiceIndex service, std::size_t level, int branch) const;
  std::vector<NodeIndex> Least(ServiceIndex service, const std::vector<NodeIndex>& fitting) const;
  void Descend(ServiceIndex service, std::size_t level, const std::vector<NodeIndex>& nodes,
               const std::function<bool(NodeIndex)>& fits,
               std::vector<NodeIndex>& candidates) const;

  std::set<state::NodeId> unsafe_to_update_;
  std::vector<NodeEntry> nodes_;
  std::vector<ServiceEntry> services_;
  std::unordered_map<std::string_view, NodeIndex> node_ids_;
  std::unordered_map<std::string_view, ServiceIndex> service_ids_;
  std::set<std::pair<int, NodeIndex>> open_by_tasks_;
  // Shared between services with equal needs or equal preferences.
  std::map<state::NodeNeeds, CachedFilter> filters_;
  std::map<std::vector<std::string>, Branches> branches_;
};

}  // namespace swarmctl::planning
