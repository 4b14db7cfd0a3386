#include "planning/model/scheduler_model.hpp"

#include <algorithm>
#include <numeric>

#include "planning/health/assess.hpp"
#include "planning/model/side_effects.hpp"

namespace swarmctl::planning {
namespace {

// Each exclusion is one constraint in the spec.
constexpr std::size_t kMostExclusions = 64;

bool Lists(const std::vector<NodeIndex>& nodes, NodeIndex node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

template <class Map>
auto Lookup(const Map& map, std::string_view key) -> std::optional<typename Map::mapped_type> {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

SchedulerModel::SchedulerModel(const state::Snapshot& cluster)
    : unsafe_to_update_(NodesUnsafeToUpdate(cluster)) {
  for (const auto& node : cluster.nodes) {
    nodes_.push_back({.node = node.get(), .open = node->Usable(), .free = node->capacity});
  }
  std::ranges::stable_sort(nodes_, {}, [](auto& entry) -> auto& { return entry.node->hostname; });
  for (NodeIndex node = 0; node < NodeCount(); ++node) node_ids_[NodeAt(node).id.text] = node;

  auto workloads = cluster.workloads;
  std::ranges::stable_sort(workloads, {}, [](auto& one) -> auto& { return one->service.name; });
  for (const auto& workload : workloads) {
    const auto& service = workload->service;
    const auto index = service_ids_[service.id.text] = ServiceCount();
    auto filter = filters_.find(service.needs);
    if (filter == filters_.end()) {
      filter = filters_.emplace(service.needs, CachedFilter{NodeFilter(service.needs)}).first;
    }
    services_.push_back({workload.get(), &filter->second, BranchesFor(service.spread)});
    for (const auto& task : workload->tasks) {
      if (task.desired > state::TaskState::kComplete || task.Stopped()) continue;
      const auto node = Find(task.node);
      if (!node || NodeAt(*node).state == state::NodeState::kDown) continue;
      Occupy(index, *node, 1, service);
      if (Assess(task, &NodeAt(*node)) == TaskHealth::kServing) ++services_.back().ready;
    }
  }
  for (NodeIndex node = 0; node < NodeCount(); ++node) {
    if (IsOpen(node)) open_by_tasks_.emplace(nodes_[node].tasks, node);
  }
}

const SchedulerModel::Branches* SchedulerModel::BranchesFor(
    const std::vector<std::string>& spread) {
  auto [entry, fresh] = branches_.try_emplace(spread);
  if (!fresh) return &entry->second;
  auto& levels = entry->second;
  for (const auto& key : spread) {
    std::map<std::pair<int, std::string_view>, int> numbers;
    std::vector<int> level;
    for (NodeIndex node = 0; node < NodeCount(); ++node) {
      const std::pair path(levels.empty() ? 0 : levels.back().branch_of[node],
                           LabelValue(key, NodeAt(node)).value_or(""));
      level.push_back(numbers.emplace(path, numbers.size()).first->second);
    }
    levels.push_back({std::move(level), static_cast<int>(numbers.size())});
  }
  return &levels;
}

std::optional<NodeIndex> SchedulerModel::Find(const state::NodeId& id) const {
  return Lookup(node_ids_, id.text);
}

std::optional<ServiceIndex> SchedulerModel::Find(const state::ServiceId& id) const {
  return Lookup(service_ids_, id.text);
}

int SchedulerModel::CountOn(ServiceIndex service, NodeIndex node) const {
  const auto found = std::ranges::lower_bound(Holders(service), node, {}, &Holding::node);
  return found != Holders(service).end() && found->node == node ? found->count : 0;
}

bool SchedulerModel::Accepts(ServiceIndex service, NodeIndex node) const {
  auto& cached = *services_[service].filter;
  cached.verdicts.resize(nodes_.size());
  auto& accepted = cached.verdicts[node];
  if (!accepted) accepted = cached.filter.Accepts(NodeAt(node));
  return *accepted;
}

std::optional<SkipReason> SchedulerModel::Obstacle(ServiceIndex service, NodeIndex node) const {
  const auto& entry = nodes_[node];
  if (!entry.open || !Accepts(service, node)) return SkipReason::kConstrained;

  const auto& spec = ServiceAt(service);
  if (!entry.free.Covers(spec.reservation)) return SkipReason::kNoCapacity;
  if (std::ranges::any_of(spec.host_ports,
                          [&](auto& port) { return entry.ports.contains(port); })) {
    return SkipReason::kHostPort;
  }
  if (spec.most_per_node && CountOn(service, node) >= *spec.most_per_node) {
    return SkipReason::kReplicaCap;
  }
  return std::nullopt;
}

std::optional<SkipReason> SchedulerModel::WhyNoRoom(ServiceIndex service) const {
  auto nearest = SkipReason::kConstrained;
  for (const auto& [tasks, node] : open_by_tasks_) {
    const auto obstacle = Obstacle(service, node);
    if (!obstacle) return std::nullopt;
    nearest = std::max(nearest, *obstacle);
  }
  return nearest;
}

std::vector<NodeIndex> SchedulerModel::Least(ServiceIndex service,
                                             const std::vector<NodeIndex>& fitting) const {
  const auto rank = [&](NodeIndex node) {
    return std::pair(CountOn(service, node), nodes_[node].tasks);
  };
  std::vector<NodeIndex> least;
  for (const auto node : fitting) {
    if (!least.empty() && rank(node) < rank(least.front())) least.clear();
    if (least.empty() || rank(node) == rank(least.front())) least.push_back(node);
  }
  return least;
}

int SchedulerModel::CountInBranch(ServiceIndex service, std::size_t level, int branch) const {
  const auto& branch_of = (*services_[service].branches)[level].branch_of;
  int total = 0;
  for (const auto& [node, count] : Holders(service)) total += branch_of[node] == branch ? count : 0;
  return total;
}

// Swarm visits branches in random order and takes the first that is short of its share, which need
// not be the emptiest. A full branch leaves the average only once it has been visited, so a branch
// may qualify by either average.
void SchedulerModel::Descend(ServiceIndex service, std::size_t level,
                             const std::vector<NodeIndex>& nodes,
                             const std::function<bool(NodeIndex)>& fits,
                             std::vector<NodeIndex>& candidates) const {
  const auto& levels = *services_[service].branches;
  if (level == levels.size()) {
    auto fitting = nodes;
    std::erase_if(fitting, std::not_fn(fits));
    std::ranges::copy(Least(service, fitting), std::back_inserter(candidates));
    return;
  }
  struct Branch {
    std::vector<NodeIndex> nodes;
    int tasks = 0;
    bool has_room = false;
  };
  std::map<int, Branch> branches;
  for (const auto node : nodes) {
    auto& branch = branches[levels[level].branch_of[node]];
    branch.nodes.push_back(node);
    branch.tasks += CountOn(service, node);
    branch.has_room = branch.has_room || fits(node);
  }
  const auto share = [&](bool with_room_only) {
    int tasks = 0;
    int count = 0;
    for (const auto& [number, branch] : branches) {
      if (with_room_only && !branch.has_room) continue;
      tasks += branch.tasks;
      ++count;
    }
    return count == 0 ? 0 : tasks / count + 1;
  };
  const int limit = std::max(share(false), share(true));
  for (const auto& [number, branch] : branches) {
    if (branch.has_room && branch.tasks < limit) {
      Descend(service, level + 1, branch.nodes, fits, candidates);
    }
  }
}

std::vector<NodeIndex> SchedulerModel::Candidates(ServiceIndex service,
                                                  const PlacementEdits& edits) const {
  return CandidatesIfAll(service, edits, [](NodeIndex) { return true; });
}

std::vector<NodeIndex> SchedulerModel::CandidatesIfAll(
    ServiceIndex service, const PlacementEdits& edits,
    const std::function<bool(NodeIndex)>& wanted) const {
  const auto fits = [&](NodeIndex node) {
    return !Lists(edits.excluded, node) && !Obstacle(service, node);
  };
  const auto if_all = [&](std::vector<NodeIndex> nodes) {
    if (!std::ranges::all_of(nodes, wanted)) nodes.clear();
    return nodes;
  };
  std::vector<NodeIndex> nodes;
  if (!edits.ignore_spread && !services_[service].branches->empty()) {
    std::vector<NodeIndex> all(nodes_.size());
    std::iota(all.begin(), all.end(), 0);
    Descend(service, 0, all, fits, nodes);
    std::ranges::sort(nodes);
    return if_all(std::move(nodes));
  }
  // A node without the service always wins, so the scan can stop after the emptiest of those.
  for (const auto& [tasks, node] : open_by_tasks_) {
    if (!nodes.empty() && tasks > nodes_[nodes.front()].tasks) break;
    if (CountOn(service, node) > 0 || !fits(node)) continue;
    if (!wanted(node)) return {};
    nodes.push_back(node);
  }
  if (!nodes.empty()) return nodes;
  for (const auto& holding : Holders(service)) {
    if (fits(holding.node)) nodes.push_back(holding.node);
  }
  return if_all(Least(service, nodes));
}

std::optional<PlacementEdits> SchedulerModel::Steer(
    ServiceIndex service, PlacementEdits edits,
    const std::function<bool(NodeIndex)>& wanted) const {
  edits.ignore_spread = !services_[service].branches->empty();
  // More than the first choices are excluded, because other tasks may land in the meantime.
  std::optional<int> emptiest_wanted;
  for (const auto& [tasks, node] : open_by_tasks_) {
    const bool full = edits.excluded.size() == kMostExclusions;
    if (full && emptiest_wanted && tasks > *emptiest_wanted) break;
    if (CountOn(service, node) > 0 || Obstacle(service, node)) continue;
    if (wanted(node)) {
      emptiest_wanted = emptiest_wanted.value_or(tasks);
    } else if (full) {
      return std::nullopt;
    } else {
      edits.excluded.push_back(node);
    }
  }
  if (CandidatesIfAll(service, edits, wanted).empty()) return std::nullopt;
  return edits;
}

int SchedulerModel::SpreadChange(ServiceIndex service, NodeIndex from, NodeIndex to) const {
  const auto& levels = *services_[service].branches;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].branch_of[from] == levels[level].branch_of[to]) continue;
    const int change = CountInBranch(service, level, levels[level].branch_of[to]) + 1 -
                       CountInBranch(service, level, levels[level].branch_of[from]);
    if (change != 0) return change;
  }
  return 0;
}

bool SchedulerModel::SpreadCouldGain(ServiceIndex service, NodeIndex from) const {
  const auto& levels = *services_[service].branches;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const int own = CountInBranch(service, level, levels[level].branch_of[from]);
    for (int branch = 0; own > 1 && branch < levels[level].branches; ++branch) {
      if (CountInBranch(service, level, branch) + 1 < own) return true;
    }
  }
  return false;
}

void SchedulerModel::Occupy(ServiceIndex service, NodeIndex node, int count,
                            const state::Service& made_as) {
  auto& holders = services_[service].holders;
  auto holding = std::ranges::lower_bound(holders, node, {}, &Holding::node);
  if (holding == holders.end() || holding->node != node)
    holding = holders.insert(holding, {node, 0});
  holding->count += count;
  if (holding->count == 0) holders.erase(holding);

  auto& entry = nodes_[node];
  entry.tasks += count;
  if (ServiceAt(service).mode == state::Mode::kReplicated) entry.replicated += count;
  entry.free.Add(made_as.reservation, -count);
  for (const auto& port : made_as.host_ports) {
    entry.ports[port] += count;
    if (entry.ports[port] == 0) entry.ports.erase(port);
  }
}

void SchedulerModel::Add(ServiceIndex service, NodeIndex node, int count) {
  Add(service, node, count, ServiceAt(service));
}

void SchedulerModel::Add(ServiceIndex service, NodeIndex node, int count,
                         const state::Service& made_as) {
  open_by_tasks_.erase({nodes_[node].tasks, node});
  Occupy(service, node, count, made_as);
  if (IsOpen(node)) open_by_tasks_.emplace(nodes_[node].tasks, node);
}

void SchedulerModel::Close(NodeIndex node) {
  open_by_tasks_.erase({nodes_[node].tasks, node});
  nodes_[node].open = false;
}

void SchedulerModel::Reopen(NodeIndex node) {
  nodes_[node].open = NodeAt(node).Usable();
  if (IsOpen(node)) open_by_tasks_.emplace(nodes_[node].tasks, node);
}

}  // namespace swarmctl::planning
