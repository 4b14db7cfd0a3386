#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "planning/model/constraints.hpp"
#include "planning/model/skip.hpp"
#include "state/store.hpp"

namespace swarmctl::planning {

// A service's position in a model. Like a NodeIndex, it follows name order.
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

  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  explicit SchedulerModel(const state::Snapshot& cluster);
  SchedulerModel(const SchedulerModel&) = delete;
  SchedulerModel& operator=(const SchedulerModel&) = delete;

  NodeIndex NodeCount() const { return static_cast<NodeIndex>(nodes_.size()); }
  ServiceIndex ServiceCount() const { return static_cast<ServiceIndex>(services_.size()); }
  const state::Node& NodeAt(NodeIndex node) const { return finder_.NodeAt(node); }
  const state::Service& ServiceAt(ServiceIndex service) const {
    return WorkloadAt(service).service;
  }
  const state::Workload& WorkloadAt(ServiceIndex service) const {
    return *services_[service].workload;
  }
  std::optional<NodeIndex> Find(const state::NodeId& id) const;
  std::optional<ServiceIndex> Find(const state::ServiceId& id) const;

  // Ready and active, so that it may get tasks.
  bool IsOpen(NodeIndex node) const { return open_.Contains(node); }
  const NodeBits& OpenNodes() const { return open_; }
  // See NodesUnsafeToUpdate. A task that comes or goes can update a node too, for its networks.
  bool UnsafeToUpdate(NodeIndex node) const { return unsafe_to_update_.contains(NodeAt(node).id); }
  // In node order. Tasks on nodes that are down are not counted.
  const std::vector<Holding>& Holders(ServiceIndex service) const {
    return services_[service].holders;
  }
  // Those that it holds, in order.
  const std::vector<ServiceIndex>& ServicesOn(NodeIndex node) const {
    return nodes_[node].services;
  }
  int CountOn(ServiceIndex service, NodeIndex node) const;
  int ReadyAtStart(ServiceIndex service) const { return services_[service].ready; }
  std::int64_t ReplicatedOn(NodeIndex node) const { return nodes_[node].replicated; }
  const state::Resources& FreeOn(NodeIndex node) const { return nodes_[node].free; }

  // Whether the node meets the service's constraints, platforms and plugins, open or not.
  bool Accepts(ServiceIndex service, NodeIndex node) const {
    return Accepting(service).Contains(node);
  }
  // All such nodes. Services with equal needs share one object.
  const NodeBits& Accepting(ServiceIndex service) const { return *services_[service].accepting; }
  const NodeFinder& Finder() const { return finder_; }
  // The filter that keeps one more task of the service off the node, if any does.
  std::optional<SkipReason> Obstacle(ServiceIndex service, NodeIndex node) const;
  // Nothing if some node has room; else the obstacle on the node that comes closest.
  std::optional<SkipReason> WhyNoRoom(ServiceIndex service) const;

  // The nodes that may get the service's next task, in name order. Swarm picks one at random.
  // A tie can be most of the cluster, so a caller that needs only the first few says how many.
  std::vector<NodeIndex> Candidates(ServiceIndex service, const PlacementEdits& edits = {},
                                    std::size_t most = kAll) const;
  // The same if all of them are `wanted`, and else none. It stops at the first that is not.
  std::vector<NodeIndex> CandidatesIfAll(ServiceIndex service, const PlacementEdits& edits,
                                         const std::function<bool(NodeIndex)>& wanted) const;

  // Edits after which every candidate is `wanted`, if there are any. Only nodes without the
  // service's tasks can be excluded: excluding any other would restart the tasks on it.
  std::optional<PlacementEdits> Steer(ServiceIndex service, PlacementEdits edits,
                                      const std::function<bool(NodeIndex)>& wanted) const;
  // The same, for edits after which no candidate is `avoided`.
  std::optional<PlacementEdits> SteerAround(ServiceIndex service, const NodeBits& avoided) const;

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
    std::vector<int> branch_of;            // By node; numbered from 0.
    std::vector<NodeBits> members;         // By branch.
    std::vector<std::vector<int>> within;  // By branch of the level before: its branches here.
  };
  using Branches = std::vector<SpreadLevel>;

  struct NodeEntry {
    int tasks = 0;
    std::int64_t replicated = 0;
    state::Resources free;
    std::map<std::string, int> ports;
    std::vector<ServiceIndex> services;
  };
  struct ServiceEntry {
    const state::Workload* workload;
    const NodeBits* accepting;
    const Branches* branches;
    std::vector<Holding> holders;
    int ready = 0;
    std::vector<std::vector<int>> in_branch;  // Its tasks, by level and branch.
  };
  struct Search;

  const Branches* BranchesFor(const std::vector<std::string>& spread);
  void Occupy(ServiceIndex service, NodeIndex node, int count, const state::Service& made_as);
  std::vector<NodeIndex> Run(Search search, const PlacementEdits& edits) const;
  bool Descend(Search& search, std::size_t level, int parent, const NodeBits& nodes) const;
  bool TakeEmptiest(Search& search, const NodeBits& nodes) const;
  bool TakeHolders(Search& search, const NodeBits& nodes) const;
  std::optional<PlacementEdits> Steer(ServiceIndex service, PlacementEdits edits,
                                      const std::function<bool(NodeIndex)>& wanted,
                                      const NodeBits& excludable) const;

  std::set<state::NodeId> unsafe_to_update_;
  NodeFinder finder_;
  NodeBits open_;
  std::vector<NodeEntry> nodes_;
  std::vector<ServiceEntry> services_;
  std::unordered_map<std::string_view, NodeIndex> node_ids_;
  std::unordered_map<std::string_view, ServiceIndex> service_ids_;
  std::map<int, NodeBits> by_tasks_;  // The nodes that have each number of tasks.
  // Shared between services with equal preferences.
  std::map<std::vector<std::string>, Branches> branches_;
};

}  // namespace swarmctl::planning
