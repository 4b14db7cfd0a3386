#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {

MemoryUse CurrentMemory(const Context& context, const MemoryLedger& ledger) {
  if (context.memory == nullptr) return {};
  std::set<state::NodeId> newcomers;
  for (const auto& [id, debt] : context.board.workers->Owed()) newcomers.insert(id);
  auto samples = context.memory->Samples(context.store);
  if (samples.empty()) return {};
  return WorkerMemory(context.store, ledger.Overlay(std::move(samples), context.loop.Now()),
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
