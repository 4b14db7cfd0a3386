#include "planning/drain/room.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

namespace swarmctl::planning {
namespace {

// More tasks than any node holds, and few enough that sums cannot overflow.
constexpr std::int64_t kPlenty = 1'000'000;
constexpr double kRoundingError = 1e-9;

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
    if (!model.IsOpen(node)) continue;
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

// A proof: `own` fits even if each node gets every other task that could go there. It suits
// drains with few destinations.
bool FitsOnFilledNodes(const SchedulerModel& model, const Demand& own,
                       const std::vector<FilledNode>& nodes) {
  const auto& spec = model.ServiceAt(own.service);
  std::int64_t room = 0;
  for (NodeIndex node = 0; node < model.NodeCount() && room < own.tasks; ++node) {
    if (!model.IsOpen(node)) continue;
    const auto contested = [&](const auto& port) { return nodes[node].ports.at(port) > 1; };
    if (std::ranges::any_of(spec.host_ports, contested)) continue;
    auto free = nodes[node].free;
    free.Add(spec.reservation, RoomOn(model, own, node, model.FreeOn(node)));
    room += RoomOn(model, own, node, free);
  }
  return room >= own.tasks;
}

// Another: the other tasks are too few and too small to take enough of the room away,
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

// Tries the proofs, the cheapest first.
class Prover {
 public:
  Prover(const SchedulerModel& model, const std::vector<Demand>& demands)
      : model_(model), demands_(demands) {
    for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
      if (model.IsOpen(node)) open_.push_back(node);
    }
    for (const auto& demand : demands) {
      const auto& size = model.ServiceAt(demand.service).reservation;
      total_.Add(size, demand.tasks);
      unit_.memory_bytes = std::gcd(unit_.memory_bytes, size.memory_bytes);
      unit_.nano_cpus = std::gcd(unit_.nano_cpus, size.nano_cpus);
    }
  }

  bool Sure(const Demand& own) {
    const auto& spec = model_.ServiceAt(own.service);
    if (spec.host_ports.empty() && spec.reservation.generic.empty()) {
      if (spec.reservation.memory_bytes == 0 && spec.reservation.nano_cpus == 0)
        return FitsUncontested(own);
      if (!spec.most_per_node && FitsByVolume(own)) return true;
    }
    if (filled_.empty()) filled_ = FillEveryNode(model_, demands_);
    return FitsOnFilledNodes(model_, own, filled_) || OthersCannotCrowdOut(model_, own, demands_);
  }

 private:
  // It needs nothing that another service could take.
  bool FitsUncontested(const Demand& own) const {
    std::int64_t room = 0;
    for (auto node = open_.begin(); node != open_.end() && room < own.tasks; ++node)
      room += RoomOn(model_, own, *node, model_.FreeOn(*node));
    return room >= own.tasks;
  }

  // A task is left out only if every node that it could use has been filled too far for it, in
  // memory or in CPU. This shows that all the other tasks together are too little for that.
  bool FitsByVolume(const Demand& own) {
    const auto& spec = model_.ServiceAt(own.service);
    const auto& need = spec.reservation;
    const auto [known, fresh] =
        by_volume_.try_emplace({need.memory_bytes, need.nano_cpus, spec.needs});
    if (!fresh) return known->second;

    // The share of the other tasks' total that it takes to fill a node.
    const auto share = [&](std::int64_t state::Resources::* kind, NodeIndex node) {
      const auto others = total_.*kind - need.*kind;
      if (need.*kind == 0 || others <= 0) return static_cast<double>(kPlenty);
      const auto to_fill =
          ((model_.FreeOn(node).*kind - need.*kind) / unit_.*kind + 1) * unit_.*kind;
      return to_fill > others ? static_cast<double>(kPlenty)
                              : static_cast<double>(to_fill) / static_cast<double>(others);
    };
    // Each resource has one whole to spend. So any weights that sum to 1 give a proof, if filling
    // each node in the cheaper way still costs more than 1.
    constexpr std::array kMemoryWeights{0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999};
    std::array<double, kMemoryWeights.size()> costs{};
    for (const auto node : open_) {
      if (model_.Obstacle(own.service, node)) continue;
      const auto memory = share(&state::Resources::memory_bytes, node);
      const auto cpu = share(&state::Resources::nano_cpus, node);
      for (std::size_t i = 0; i < costs.size(); ++i) {
        costs[i] += std::min(kMemoryWeights[i] * memory, (1 - kMemoryWeights[i]) * cpu);
        if (costs[i] > 1 + kRoundingError) return known->second = true;
      }
    }
    return false;
  }

  const SchedulerModel& model_;
  const std::vector<Demand>& demands_;
  std::vector<NodeIndex> open_;
  state::Resources total_;
  state::Resources unit_;  // Every reservation is a multiple of this.
  std::map<std::tuple<std::int64_t, std::int64_t, state::NodeNeeds>, bool> by_volume_;
  std::vector<FilledNode> filled_;  // Worked out when first needed.
};

}  // namespace

std::vector<bool> SureToFit(const SchedulerModel& model, const std::vector<Demand>& demands) {
  Prover prover(model, demands);
  std::vector<bool> sure;
  sure.reserve(demands.size());
  for (const auto& own : demands) sure.push_back(prover.Sure(own));
  return sure;
}

std::optional<ServiceIndex> FirstUnsureToFit(const SchedulerModel& model,
                                             const std::vector<Demand>& demands) {
  Prover prover(model, demands);
  for (const auto& own : demands) {
    if (!prover.Sure(own)) return own.service;
  }
  return std::nullopt;
}

}  // namespace swarmctl::planning
