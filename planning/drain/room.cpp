#include "planning/drain/room.hpp"

#include <algorithm>

namespace swarmctl::planning {
namespace {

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

// How many of the demand's tasks the node takes if it has `free` left.
std::int64_t RoomOn(const SchedulerModel& model, const Demand& demand, NodeIndex node,
                    const state::Resources& free) {
  if (model.Obstacle(demand.service, node)) return 0;
  const auto& spec = model.ServiceAt(demand.service);
  auto room = spec.host_ports.empty() ? demand.tasks : std::min<std::int64_t>(demand.tasks, 1);
  if (spec.most_per_node)
    room = std::min(room, *spec.most_per_node - model.CountOn(demand.service, node));
  ForEachReserved(spec.reservation, free,
                  [&](auto need, auto have) { room = std::min(room, have / need); });
  return std::max<std::int64_t>(room, 0);
}

// The room for `own` if each node got every other task that could go there.
std::int64_t RoomIfEveryNodeFills(const SchedulerModel& model, const Demand& own,
                                  const std::vector<Demand>& demands) {
  std::int64_t room = 0;
  for (NodeIndex node = 0; node < model.NodeCount() && room < own.tasks; ++node) {
    if (model.Obstacle(own.service, node)) continue;
    auto free = model.FreeOn(node);
    bool port_taken = false;
    for (const auto& other : demands) {
      if (other.service == own.service) continue;
      const auto& spec = model.ServiceAt(other.service);
      const auto tasks = RoomOn(model, other, node, model.FreeOn(node));
      free.Add(spec.reservation, -tasks);
      port_taken = port_taken || (tasks > 0 && ShareAPort(spec, model.ServiceAt(own.service)));
    }
    if (!port_taken) room += RoomOn(model, own, node, free);
  }
  return room;
}

// The room for `own` if each other task were placed once, where it takes the most of that room.
std::int64_t RoomIfEveryTaskHarms(const SchedulerModel& model, const Demand& own,
                                  const std::vector<Demand>& demands) {
  const auto& spec = model.ServiceAt(own.service);
  std::int64_t lost = 0;
  for (const auto& other : demands) {
    if (other.service == own.service) continue;
    const auto& rival = model.ServiceAt(other.service);
    std::int64_t displaced = ShareAPort(spec, rival) ? 1 : 0;
    ForEachReserved(spec.reservation, rival.reservation, [&](auto need, auto taken) {
      displaced = std::max(displaced, (taken + need - 1) / need);
    });
    // No node counts for more than `own.tasks` below, so no task can take away more.
    lost += std::min(displaced, own.tasks) * other.tasks;
  }
  std::int64_t room = 0;
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    room += RoomOn(model, own, node, model.FreeOn(node));
  }
  return room - lost;
}

}  // namespace

std::vector<bool> SureToFit(const SchedulerModel& model, const std::vector<Demand>& demands) {
  std::vector<bool> sure;
  sure.reserve(demands.size());
  for (const auto& own : demands) {
    sure.push_back(RoomIfEveryTaskHarms(model, own, demands) >= own.tasks ||
                   RoomIfEveryNodeFills(model, own, demands) >= own.tasks);
  }
  return sure;
}

}  // namespace swarmctl::planning
