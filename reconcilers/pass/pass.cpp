#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {

MemoryUse CurrentMemory(const Context& context, const MemoryEstimates& estimates) {
  if (context.memory == nullptr) return {};
  std::set<state::NodeId> newcomers;
  for (const auto& [id, entry] : context.board.workers->All()) newcomers.insert(id);
  auto samples = context.memory->Samples(context.store);
  if (samples.empty()) return {};
  return WorkerMemory(context.store, estimates.Overlay(std::move(samples), context.loop.Now()),
                      newcomers);
}

void LogHotFilter(const telemetry::Log& log, const state::Store& store,
                  const std::set<state::NodeId>& hot, std::size_t kept) {
  json::array hostnames;
  for (const auto& node : hot) hostnames.emplace_back(store.HostnameOf(node));
  log.Info(
      "filterByHotNodes: filtered services",
      {{"hot_nodes", std::move(hostnames)}, {"before", store.Workloads().size()}, {"after", kept}});
}

}  // namespace swarmctl::reconcilers
