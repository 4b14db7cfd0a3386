#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {

std::optional<planning::MemoryUse> CurrentMemory(const PassInputs& in,
                                                 const planning::MemoryEstimates* estimates) {
  if (in.memory == nullptr) return std::nullopt;
  std::set<state::NodeId> newcomers;
  for (const auto& [id, pending] : in.pending.Tracker().All()) newcomers.insert(id);
  auto samples = in.memory->Samples(in.store);
  if (estimates != nullptr && !samples.empty())
    samples = estimates->Overlay(std::move(samples), in.loop.Now());
  return planning::WorkerMemory(in.store, samples, newcomers);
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
