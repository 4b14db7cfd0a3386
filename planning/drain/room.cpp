#include "planning/drain/room.hpp"

#include <algorithm>
#include <numeric>

namespace swarmctl::planning {
namespace {

// More tasks than any node holds, and few enough that sums cannot overflow.
constexpr std::int64_t kPlenty = 1'000'000;

// Calls `visit` for each kind of resource that `need` reserves, with that amount and `other`'s.
template <class Visit>
void ForEachReserved(const state::Resources& need, const state::Resources& other, Visit visit) {
  if (need.memory_bytes > 0) visit(need.memory_bytes, other.memory_bytes);
  if (need.nano_cpus > 0) visit(need.nano_cpus, other.nano_cpus);
  for (const auto& [kind, count] : need.generic) {
    if (count > 0) visit(count, other.generic.contains(kind) ? other.generic.at(kind) : 0);
  }
}

bool ShareAPort(const state::Service& one, const state::Service& other) {
  return std::ranges::find_first_of(one.host_ports, other.host_ports) != one.host_ports.end();
}

// How many more of the service's tasks the resources in `free` would hold.
std::int64_t ResourcesHold(const state::Service& service, const state::Resources& free) {
  std::int64_t tasks = kPlenty;
  ForEachReserved(service.reservation, free,
                  [&](auto need, auto have) { tasks = std::min(tasks, have / need); });
  return std::max<std::int64_t>(tasks, 0);
}

// How many of the demand's tasks the node takes if it has `free` left.
std::int64_t RoomOn(const SchedulerModel& model, const Demand& demand, NodeIndex node,
                    const state::Resources& free) {
  if (model.Obstacle(demand.service, node)) return 0;
  const auto& spec = model.ServiceAt(demand.service);
  auto room = std::min(demand.tasks, ResourcesHold(spec, free));
  if (!spec.host_ports.empty()) room = std::min<std::int64_t>(room, 1);
  if (spec.most_per_node)
    room = std::min(room, *spec.most_per_node - model.CountOn(demand.service, node));
  return room;
}

// A node as it would be if it got every task that could go there.
struct FilledNode {
  state::Resources free;
  std::map<std::string, int> ports;  // How many of the services want each.
};

std::vector<FilledNode> FillEveryNode(const SchedulerModel& model,
                                      const std::vector<Demand>& demands) {
  std::vector<FilledNode> nodes(model.NodeCount());
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    nodes[node].free = model.FreeOn(node);
    for (const auto& demand : demands) {
      const auto& spec = model.ServiceAt(demand.service);
      const auto tasks = RoomOn(model, demand, node, model.FreeOn(node));
      nodes[node].free.Add(spec.reservation, -tasks);
      for (const auto& port : spec.host_ports) nodes[node].ports[port] += tasks > 0 ? 1 : 0;
    }
  }
  return nodes;
}

// The first proof: `own` fits even if each node gets every other task that could go there. It suits
// drains with few destinations.
bool FitsOnFilledNodes(const SchedulerModel& model, const Demand& own,
                       const std::vector<FilledNode>& nodes) {
  const auto& spec = model.ServiceAt(own.service);
  std::int64_t room = 0;
  for (NodeIndex node = 0; node < model.NodeCount() && room < own.tasks; ++node) {
    const auto contested = [&](const auto& port) { return nodes[node].ports.at(port) > 1; };
    if (std::ranges::any_of(spec.host_ports, contested)) continue;
    auto free = nodes[node].free;
    free.Add(spec.reservation, RoomOn(model, own, node, model.FreeOn(node)));
    room += RoomOn(model, own, node, free);
  }
  return room >= own.tasks;
}

// The second proof: the other tasks are too few and too small to take enough of the room away,
// however they are placed. It suits drains with many destinations. All amounts are in tasks of
// `own`.
bool OthersCannotCrowdOut(const SchedulerModel& model, const Demand& own,
                          const std::vector<Demand>& demands) {
  const auto& spec = model.ServiceAt(own.service);
  std::int64_t to_take = 1 - own.tasks;  // The room that must go for one task to be left out.
  std::int64_t most_on_a_node = 1;
  std::vector<std::int64_t> spare;  // On each node with room: what can go before that room shrinks.
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    const auto room = RoomOn(model, own, node, model.FreeOn(node));
    if (room == 0) continue;
    to_take += room;
    most_on_a_node = std::max(most_on_a_node, room);
    spare.push_back(ResourcesHold(spec, model.FreeOn(node)) - room);
  }
  std::int64_t others_size = 0;
  for (const auto& other : demands) {
    if (other.service == own.service) continue;
    const auto& rival = model.ServiceAt(other.service);
    std::int64_t size = 0;
    ForEachReserved(spec.reservation, rival.reservation, [&](auto need, auto taken) {
      size = std::max(size, (taken + need - 1) / need);
    });
    others_size += std::min(size, kPlenty) * other.tasks;
    // A node has room for one task with a host port, and a task with the same port takes that.
    if (ShareAPort(spec, rival)) to_take -= other.tasks;
  }
  if (to_take <= 0) return false;
  // They must fill at least this many nodes, and those with the least to spare are the cheapest.
  const auto nodes_to_fill =
      std::min((to_take + most_on_a_node - 1) / most_on_a_node, std::ssize(spare));
  std::ranges::sort(spare);
  return others_size < std::accumulate(spare.begin(), spare.begin() + nodes_to_fill, to_take);
}

}  // namespace

std::vector<bool> SureToFit(const SchedulerModel& model, const std::vector<Demand>& demands) {
  const auto filled = FillEveryNode(model, demands);
  std::vector<bool> sure;
  sure.reserve(demands.size());
  for (const auto& own : demands) {
    sure.push_back(FitsOnFilledNodes(model, own, filled) ||
                   OthersCannotCrowdOut(model, own, demands));
  }
  return sure;
}

}  // namespace swarmctl::planning
