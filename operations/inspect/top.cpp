#include "operations/inspect/top.hpp"

#include <cmath>

#include "operations/inspect/store.hpp"
#include "planning/balance/reservations.hpp"
#include "planning/health/assess.hpp"

namespace swarmctl::operations {
namespace {

Top::Amount AmountOf(const state::Resources& resources) {
  return {resources.memory_bytes, static_cast<double>(resources.nano_cpus) / 1e9};
}

Top::Amount AmountOf(const state::Use& use) { return {std::llround(use.memory_bytes), use.cpus}; }

std::vector<Top::Node> TopNodes(const state::Store& store, const state::Usage& usage) {
  std::map<state::NodeId, state::Resources> reserved;
  for (const auto& [id, workload] : store.Workloads()) {
    for (const auto& task : workload->tasks) {
      if (task.Wanted() && !task.Stopped())
        reserved[task.node].Add(workload->service.reservation, 1);
    }
  }
  std::vector<Top::Node> nodes;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->state == state::NodeState::kDown) continue;
    nodes.push_back({node->hostname, {}, AmountOf(reserved[id]), AmountOf(node->capacity)});
    const auto found = usage.nodes.find(id);
    if (found == usage.nodes.end()) continue;
    auto& used = nodes.back().used.emplace(AmountOf(found->second.use));
    used.memory_percent = found->second.memory_percent;
    used.cpu_percent = found->second.cpu_percent;
  }
  std::ranges::sort(nodes, {}, &Top::Node::hostname);
  return nodes;
}

std::vector<Top::Service> TopServices(const state::Store& store, const state::Usage& usage) {
  std::vector<Top::Service> services;
  for (const auto& [id, workload] : store.Workloads()) {
    const auto& service = workload->service;
    auto& row =
        services.emplace_back(Top::Service{.service = service.name,
                                           .tasks = planning::CountServing(*workload, store),
                                           .reserved = AmountOf(service.reservation)});
    const auto found = usage.services.find(id);
    if (found == usage.services.end() || found->second.tasks <= 0) continue;
    row.measured_tasks = found->second.tasks;
    row.used = AmountOf(found->second.each);
    for (const auto flag : planning::JudgeReservation(service.reservation, found->second.each))
      row.flags.emplace_back(flag);
  }
  std::ranges::sort(services, {}, [](const Top::Service& one) {
    const auto each = static_cast<double>(one.used ? one.used->memory_bytes : 0);
    return std::pair(-each * static_cast<double>(one.measured_tasks),
                     std::string_view(one.service));
  });
  return services;
}

}  // namespace

Result<Top> ReadTop(BlockingEngine& engine) {
  const auto usage = ReadPublishedUsage(engine);
  const auto store = usage ? ReadStore(engine) : usage.error();
  if (!store) return store.error();
  return Top{usage->nodes.empty() ? std::nullopt : std::optional(usage->time),
             TopNodes(**store, *usage), TopServices(**store, *usage)};
}

}  // namespace swarmctl::operations
