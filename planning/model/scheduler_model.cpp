#include "planning/model/scheduler_model.hpp"

#include <algorithm>

#include "planning/health/assess.hpp"
#include "planning/model/side_effects.hpp"

namespace swarmctl::planning {
namespace {

// Each exclusion is one constraint in the spec.
constexpr std::size_t kMostExclusions = 64;

std::vector<const state::Node*> NodesByName(const state::Snapshot& cluster) {
  std::vector<const state::Node*> nodes;
  nodes.reserve(cluster.nodes.size());
  for (const auto& node : cluster.nodes) nodes.push_back(node.get());
  std::ranges::stable_sort(nodes, {}, &state::Node::hostname);
  return nodes;
}

template <class Map>
auto Lookup(const Map& map, std::string_view key) -> std::optional<typename Map::mapped_type> {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

// One search for the nodes that may get a service's next task.
struct SchedulerModel::Search {
  ServiceIndex service;
  const std::function<bool(NodeIndex)>* wanted = nullptr;
  std::size_t most = kAll;
  std::vector<NodeIndex> found;

  // False if the search has failed, because the node is not wanted.
  bool Take(NodeIndex node) {
    found.push_back(node);
    return wanted == nullptr || (*wanted)(node);
  }
};

SchedulerModel::SchedulerModel(const state::Snapshot& cluster)
    : unsafe_to_update_(NodesUnsafeToUpdate(cluster)),
      finder_(NodesByName(cluster)),
      open_(cluster.nodes.size()),
      nodes_(cluster.nodes.size()) {
  for (NodeIndex node = 0; node < NodeCount(); ++node) {
    node_ids_[NodeAt(node).id.text] = node;
    nodes_[node].free = NodeAt(node).capacity;
    Reopen(node);
  }

  auto workloads = cluster.workloads;
  std::ranges::stable_sort(workloads, {}, [](auto& one) -> auto& { return one->service.name; });
  services_.reserve(workloads.size());
  service_ids_.reserve(workloads.size());
  for (const auto& workload : workloads) {
    const auto& service = workload->service;
    const auto index = service_ids_[service.id.text] = ServiceCount();
    services_.push_back(
        {workload.get(), &finder_.Accepting(service.needs), BranchesFor(service.spread)});
    for (const auto& level : *services_.back().branches)
      services_.back().in_branch.emplace_back(level.members.size());
    for (const auto& task : workload->tasks) {
      if (task.desired > state::TaskState::kComplete || task.Stopped()) continue;
      const auto node = Find(task.node);
      if (!node || NodeAt(*node).state == state::NodeState::kDown) continue;
      Occupy(index, *node, 1, service);
      if (Assess(task, &NodeAt(*node)) == TaskHealth::kServing) ++services_.back().ready;
    }
  }
  for (NodeIndex node = 0; node < NodeCount(); ++node)
    by_tasks_.try_emplace(nodes_[node].tasks, NodeCount()).first->second.Insert(node);
}

const SchedulerModel::Branches* SchedulerModel::BranchesFor(
    const std::vector<std::string>& spread) {
  auto [entry, fresh] = branches_.try_emplace(spread);
  if (!fresh) return &entry->second;
  auto& levels = entry->second;
  for (const auto& key : spread) {
    std::map<std::pair<int, std::string_view>, int> numbers;
    SpreadLevel level;
    level.within.resize(levels.empty() ? 1 : levels.back().members.size());
    for (NodeIndex node = 0; node < NodeCount(); ++node) {
      const std::pair path(levels.empty() ? 0 : levels.back().branch_of[node],
                           LabelValue(key, NodeAt(node)).value_or(""));
      const auto [number, first] = numbers.emplace(path, numbers.size());
      if (first) {
        level.members.emplace_back(NodeCount());
        level.within[path.first].push_back(number->second);
      }
      level.branch_of.push_back(number->second);
      level.members[number->second].Insert(node);
    }
    levels.push_back(std::move(level));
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

std::optional<SkipReason> SchedulerModel::Obstacle(ServiceIndex service, NodeIndex node) const {
  const auto& entry = nodes_[node];
  if (!IsOpen(node) || !Accepts(service, node)) return SkipReason::kConstrained;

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
  for (const auto node : Accepting(service).EachIn(open_)) {
    const auto obstacle = Obstacle(service, node);
    if (!obstacle) return std::nullopt;
    nearest = std::max(nearest, *obstacle);
  }
  return nearest;
}

// A node without the service always wins, so the scan can stop after the emptiest of those.
bool SchedulerModel::TakeEmptiest(Search& search, const NodeBits& nodes) const {
  std::size_t taken = 0;
  for (const auto& [tasks, alike] : by_tasks_) {
    for (const auto node : alike.EachIn(nodes)) {
      if (Obstacle(search.service, node) || CountOn(search.service, node) > 0) continue;
      if (!search.Take(node)) return false;
      if (++taken == search.most) break;
    }
    if (taken > 0) return true;
  }
  return TakeHolders(search, nodes);
}

bool SchedulerModel::TakeHolders(Search& search, const NodeBits& nodes) const {
  std::vector<NodeIndex> least;
  std::pair<int, int> least_rank;
  for (const auto& [node, count] : Holders(search.service)) {
    if (!nodes.Contains(node) || Obstacle(search.service, node)) continue;
    const std::pair rank(count, nodes_[node].tasks);
    if (rank < least_rank) least.clear();
    if (least.empty()) least_rank = rank;
    if (rank == least_rank) least.push_back(node);
  }
  return std::ranges::all_of(least, [&](NodeIndex node) { return search.Take(node); });
}

// Swarm visits branches in random order and takes the first that is short of its share, which need
// not be the emptiest. A full branch leaves the average only once it has been visited, so a branch
// may qualify by either average.
bool SchedulerModel::Descend(Search& search, std::size_t level, int parent,
                             const NodeBits& nodes) const {
  const auto& levels = *services_[search.service].branches;
  if (level == levels.size()) return TakeEmptiest(search, nodes);
  const auto& numbers = levels[level].within[parent];
  const auto& tasks_in = services_[search.service].in_branch[level];
  std::vector<int> with_room;
  for (const auto number : numbers) {
    for (const auto node : nodes.EachIn(levels[level].members[number])) {
      if (Obstacle(search.service, node)) continue;
      with_room.push_back(number);
      break;
    }
  }
  const auto share = [&](const std::vector<int>& branches) {
    int tasks = 0;
    for (const auto number : branches) tasks += tasks_in[number];
    return branches.empty() ? 0 : tasks / std::ssize(branches) + 1;
  };
  const auto limit = std::max(share(numbers), share(with_room));
  return std::ranges::all_of(with_room, [&](int number) {
    return tasks_in[number] >= limit ||
           Descend(search, level + 1, number, nodes & levels[level].members[number]);
  });
}

std::vector<NodeIndex> SchedulerModel::Run(Search search, const PlacementEdits& edits) const {
  auto nodes = Accepting(search.service) & open_;
  for (const auto node : edits.excluded) nodes.Erase(node);
  if (!(edits.ignore_spread ? TakeEmptiest(search, nodes) : Descend(search, 0, 0, nodes)))
    return {};
  std::ranges::sort(search.found);
  search.found.resize(std::min(search.found.size(), search.most));
  return std::move(search.found);
}

std::vector<NodeIndex> SchedulerModel::Candidates(ServiceIndex service, const PlacementEdits& edits,
                                                  std::size_t most) const {
  return Run({.service = service, .most = most}, edits);
}

std::vector<NodeIndex> SchedulerModel::CandidatesIfAll(
    ServiceIndex service, const PlacementEdits& edits,
    const std::function<bool(NodeIndex)>& wanted) const {
  // One node of each branch is tried first, since a branch is often unwanted as a whole.
  const bool spreads = !edits.ignore_spread && !services_[service].branches->empty();
  if (spreads && Run({service, &wanted, 1}, edits).empty()) return {};
  return Run({service, &wanted}, edits);
}

std::optional<PlacementEdits> SchedulerModel::Steer(
    ServiceIndex service, PlacementEdits edits,
    const std::function<bool(NodeIndex)>& wanted) const {
  return Steer(service, std::move(edits), wanted, open_);
}

std::optional<PlacementEdits> SchedulerModel::SteerAround(ServiceIndex service,
                                                          const NodeBits& avoided) const {
  return Steer(service, {}, [&](NodeIndex node) { return !avoided.Contains(node); }, avoided);
}

std::optional<PlacementEdits> SchedulerModel::Steer(ServiceIndex service, PlacementEdits edits,
                                                    const std::function<bool(NodeIndex)>& wanted,
                                                    const NodeBits& excludable) const {
  edits.ignore_spread = !services_[service].branches->empty();
  const auto nodes = Accepting(service) & excludable;
  const auto if_enough = [&] {
    return CandidatesIfAll(service, edits, wanted).empty() ? std::nullopt : std::optional(edits);
  };
  // More than the first choices are excluded, because other tasks may land in the meantime.
  std::optional<int> emptiest_wanted;
  for (const auto& [tasks, alike] : by_tasks_) {
    for (const auto node : alike.EachIn(nodes)) {
      if (Obstacle(service, node) || CountOn(service, node) > 0) continue;
      if (wanted(node)) {
        emptiest_wanted = emptiest_wanted.value_or(tasks);
      } else if (edits.excluded.size() < kMostExclusions) {
        edits.excluded.push_back(node);
      } else {
        return emptiest_wanted == tasks ? std::nullopt : if_enough();
      }
    }
  }
  return if_enough();
}

int SchedulerModel::SpreadChange(ServiceIndex service, NodeIndex from, NodeIndex to) const {
  const auto& levels = *services_[service].branches;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].branch_of[from] == levels[level].branch_of[to]) continue;
    const auto& tasks_in = services_[service].in_branch[level];
    const int change =
        tasks_in[levels[level].branch_of[to]] + 1 - tasks_in[levels[level].branch_of[from]];
    if (change != 0) return change;
  }
  return 0;
}

bool SchedulerModel::SpreadCouldGain(ServiceIndex service, NodeIndex from) const {
  const auto& levels = *services_[service].branches;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const auto& tasks_in = services_[service].in_branch[level];
    const int own = tasks_in[levels[level].branch_of[from]];
    if (own > 1 && std::ranges::min(tasks_in) + 1 < own) return true;
  }
  return false;
}

void SchedulerModel::Occupy(ServiceIndex service, NodeIndex node, int count,
                            const state::Service& made_as) {
  auto& entry = nodes_[node];
  auto& holders = services_[service].holders;
  auto holding = std::ranges::lower_bound(holders, node, {}, &Holding::node);
  if (holding == holders.end() || holding->node != node) {
    holding = holders.insert(holding, {node, 0});
    entry.services.insert(std::ranges::lower_bound(entry.services, service), service);
  }
  holding->count += count;
  if (holding->count == 0) {
    holders.erase(holding);
    std::erase(entry.services, service);
  }

  const auto& levels = *services_[service].branches;
  for (std::size_t level = 0; level < levels.size(); ++level)
    services_[service].in_branch[level][levels[level].branch_of[node]] += count;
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
  const auto before = by_tasks_.find(nodes_[node].tasks);
  before->second.Erase(node);
  if (before->second.Empty()) by_tasks_.erase(before);
  Occupy(service, node, count, made_as);
  by_tasks_.try_emplace(nodes_[node].tasks, NodeCount()).first->second.Insert(node);
}

void SchedulerModel::Close(NodeIndex node) { open_.Erase(node); }

void SchedulerModel::Reopen(NodeIndex node) {
  if (NodeAt(node).Usable()) open_.Insert(node);
}

}  // namespace swarmctl::planning
