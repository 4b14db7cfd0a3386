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

// The room that `rival` takes away, in tasks that reserve `need`.
std::int64_t SizeInTasks(const state::Resources& rival, const state::Resources& need) {
  std::int64_t size = 0;
  ForEachReserved(need, rival, [&](auto needed, auto taken) {
    size = std::max(size, (taken + needed - 1) / needed);
  });
  return std::min(size, kPlenty);
}

bool ReservesNothing(const state::Resources& need) {
  return need.memory_bytes == 0 && need.nano_cpus == 0 && need.generic.empty();
}

// Tries the proofs, the cheapest first. A drain may have one demand or thousands, and a proof for
// one of them must not cost a look at all the others, so they are grouped.
class Prover {
 public:
  Prover(const SchedulerModel& model, const std::vector<Demand>& demands, const NodeBits& nodes)
      : model_(model), nodes_(nodes) {
    for (const auto& demand : demands) {
      const auto& spec = model.ServiceAt(demand.service);
      const auto& size = spec.reservation;
      total_.Add(size, demand.tasks);
      unit_.memory_bytes = std::gcd(unit_.memory_bytes, size.memory_bytes);
      unit_.nano_cpus = std::gcd(unit_.nano_cpus, size.nano_cpus);
      for (const auto& port : spec.host_ports) by_port_[port].push_back(&demand);
      if (ReservesNothing(size)) continue;
      by_needs_[&model.Accepting(demand.service)].push_back(&demand);
      by_size_.try_emplace({size.memory_bytes, size.nano_cpus, size.generic}, size)
          .first->second.tasks += demand.tasks;
    }
  }

  bool Sure(const Demand& own) {
    const auto& spec = model_.ServiceAt(own.service);
    if (spec.host_ports.empty() && spec.reservation.generic.empty()) {
      if (ReservesNothing(spec.reservation)) return FitsOnFilledNodes(own);
      if (!spec.most_per_node && FitsByVolume(own)) return true;
    }
    return OthersCannotCrowdOut(own) || FitsOnFilledNodes(own);
  }

 private:
  using Demands = std::vector<const Demand*>;
  struct OfOneSize {
    explicit OfOneSize(const state::Resources& size) : each(&size) {}

    const state::Resources* each;
    std::int64_t tasks = 0;
  };

  NodeBits::Common NodesFor(const Demand& own) const {
    return model_.Accepting(own.service).EachIn(nodes_);
  }

  std::int64_t RoomNow(const Demand& demand, NodeIndex node) const {
    return RoomOn(model_, demand, node, model_.FreeOn(node));
  }

  // A proof: `own` fits even if each node gets every other task that could go there. It suits
  // drains with few destinations.
  bool FitsOnFilledNodes(const Demand& own) {
    std::int64_t room = 0;
    for (const auto node : NodesFor(own)) {
      if (room >= own.tasks) break;
      if (RoomNow(own, node) > 0 && !PortIsContested(own, node)) room += RoomOnceFilled(own, node);
    }
    return room >= own.tasks;
  }

  bool PortIsContested(const Demand& own, NodeIndex node) const {
    for (const auto& port : model_.ServiceAt(own.service).host_ports) {
      int wanting = 0;
      for (const auto* demand : by_port_.at(port)) {
        if (RoomNow(*demand, node) > 0 && ++wanting > 1) return true;
      }
    }
    return false;
  }

  std::int64_t RoomOnceFilled(const Demand& own, NodeIndex node) {
    const auto& need = model_.ServiceAt(own.service).reservation;
    if (ReservesNothing(need)) return RoomNow(own, node);
    auto free = model_.FreeOn(node);
    for (const auto* rivals : AcceptedBy(node)) {
      for (const auto* rival : *rivals) {
        if (rival == &own) continue;
        free.Add(model_.ServiceAt(rival->service).reservation, -RoomNow(*rival, node));
        if (ResourcesHold(model_.ServiceAt(own.service), free) == 0) return 0;
      }
    }
    return RoomOn(model_, own, node, free);
  }

  // The demands that reserve something, and whose needs the node meets.
  const std::vector<const Demands*>& AcceptedBy(NodeIndex node) {
    const auto [known, fresh] = accepted_by_.try_emplace(node);
    if (!fresh) return known->second;
    for (const auto& [accepting, demands] : by_needs_) {
      if (accepting->Contains(node)) known->second.push_back(&demands);
    }
    return known->second;
  }

  // Another: the other tasks are too few and too small to take enough of the room away,
  // however they are placed. It suits drains with many destinations. All amounts are in tasks of
  // `own`.
  bool OthersCannotCrowdOut(const Demand& own) const {
    const auto& spec = model_.ServiceAt(own.service);
    const auto& need = spec.reservation;
    auto others_size = -SizeInTasks(need, need) * own.tasks;
    for (const auto& [key, size] : by_size_)
      others_size += SizeInTasks(*size.each, need) * size.tasks;
    // The room that must go for one task to be left out. A node has room for one task with a host
    // port, and a task with the same port takes that.
    auto to_take = 1 - own.tasks - OthersWithItsPorts(own);
    std::int64_t most_on_a_node = 1;
    std::vector<std::int64_t> spare;  // On each node with room: what can go before that shrinks.
    for (const auto node : NodesFor(own)) {
      const auto room = RoomNow(own, node);
      if (room == 0) continue;
      to_take += room;
      if (to_take > others_size) return true;
      most_on_a_node = std::max(most_on_a_node, room);
      spare.push_back(ResourcesHold(spec, model_.FreeOn(node)) - room);
    }
    if (to_take <= 0) return false;
    // They must fill at least this many nodes, and those with the least to spare are the cheapest.
    const auto to_fill =
        std::min((to_take + most_on_a_node - 1) / most_on_a_node, std::ssize(spare));
    std::ranges::nth_element(spare, spare.begin() + to_fill);
    return others_size < std::accumulate(spare.begin(), spare.begin() + to_fill, to_take);
  }

  // In tasks.
  std::int64_t OthersWithItsPorts(const Demand& own) const {
    std::set<const Demand*> counted{&own};
    std::int64_t tasks = 0;
    for (const auto& port : model_.ServiceAt(own.service).host_ports) {
      for (const auto* rival : by_port_.at(port))
        tasks += counted.insert(rival).second ? rival->tasks : 0;
    }
    return tasks;
  }

  // A task is left out only if every node that it could use has been filled too far for it, in
  // memory or in CPU. This shows that all the other tasks together are too little for that.
  bool FitsByVolume(const Demand& own) {
    const auto& need = model_.ServiceAt(own.service).reservation;
    const auto [known, fresh] =
        by_volume_.try_emplace({need.memory_bytes, need.nano_cpus, &model_.Accepting(own.service)});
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
    for (const auto node : NodesFor(own)) {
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
  const NodeBits& nodes_;
  state::Resources total_;
  state::Resources unit_;  // Every reservation is a multiple of this.
  std::map<std::string_view, Demands> by_port_;
  std::map<const NodeBits*, Demands> by_needs_;
  std::map<std::tuple<std::int64_t, std::int64_t, decltype(state::Resources::generic)>, OfOneSize>
      by_size_;
  // These are worked out when first needed.
  std::map<std::tuple<std::int64_t, std::int64_t, const NodeBits*>, bool> by_volume_;
  std::unordered_map<NodeIndex, std::vector<const Demands*>> accepted_by_;
};

}  // namespace

std::vector<bool> SureToFit(const SchedulerModel& model, const std::vector<Demand>& demands) {
  return SureToFitOn(model, demands, model.OpenNodes());
}

std::vector<bool> SureToFitOn(const SchedulerModel& model, const std::vector<Demand>& demands,
                              const NodeBits& nodes) {
  Prover prover(model, demands, nodes);
  std::vector<bool> sure;
  sure.reserve(demands.size());
  for (const auto& own : demands) sure.push_back(prover.Sure(own));
  return sure;
}

std::optional<ServiceIndex> FirstUnsureToFit(const SchedulerModel& model,
                                             const std::vector<Demand>& demands) {
  Prover prover(model, demands, model.OpenNodes());
  for (const auto& own : demands) {
    if (!prover.Sure(own)) return own.service;
  }
  return std::nullopt;
}

}  // namespace swarmctl::planning
