#include "planning/balance/memory.hpp"

#include <algorithm>

#include "planning/balance/load_model.hpp"

namespace swarmctl::planning {

MemoryUse WorkerMemory(const state::Store& store, const MemoryUse& samples,
                       const std::set<state::NodeId>& newcomers, bool may_guess) {
  MemoryUse use;
  std::vector<const state::Node*> unsampled;
  double bytes = 0;
  double tasks = 0;
  const auto counts = store.ReplicatedTaskCounts();
  for (const auto& [id, node] : store.Nodes()) {
    if (node->role != state::Role::kWorker || !node->Usable()) continue;
    const auto sample = samples.find(id);
    if (sample != samples.end()) {
      use.insert(*sample);
      bytes += MemorySize(*node) * sample->second / 100;
      tasks += static_cast<double>(counts.at(id));
    } else if (may_guess && (counts.at(id) == 0 || newcomers.contains(id))) {
      unsampled.push_back(node.get());
    }
  }
  if (use.empty()) return use;
  const double per_task = bytes / std::max(tasks, 1.0);
  for (const auto* node : unsampled) {
    use[node->id] = 100 * per_task * static_cast<double>(counts.at(node->id)) / MemorySize(*node);
  }
  return use;
}

double VarianceOf(const MemoryUse& use) {
  std::vector<double> percents;
  for (const auto& [node, percent] : use) percents.push_back(percent);
  return Variance(percents);
}

std::set<state::NodeId> Hottest(const MemoryUse& use, int count) {
  std::vector<std::pair<state::NodeId, double>> ranked(use.begin(), use.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::set<state::NodeId> hottest;
  for (const auto& [node, percent] : ranked) {
    if (std::ssize(hottest) < count) hottest.insert(node);
  }
  return hottest;
}

MemoryUse MemoryEstimates::Overlay(MemoryUse samples, Time now) const {
  for (const auto& [node, estimate] : estimates_) {
    if (estimate.Holds(now)) samples[node] = std::max(estimate.percent, 0.0);
  }
  return samples;
}

void MemoryEstimates::Begin(const Move& move, const MemoryUse& use, const state::Store& store,
                            Time now) {
  Adjust(move.from, -move.bytes, 1, use, store, now);
  Adjust(move.to, move.bytes, 1, use, store, now);
}

void MemoryEstimates::End(const Move& move, const state::NodeId& placed_on, const MemoryUse& use,
                          const state::Store& store, Time now) {
  Adjust(move.from, placed_on.Empty() ? move.bytes : 0, -1, use, store, now);
  Adjust(move.to, -move.bytes, -1, use, store, now);
  Adjust(placed_on, move.bytes, 0, use, store, now);
}

void MemoryEstimates::Adjust(const state::NodeId& node, double bytes, int open_moves,
                             const MemoryUse& use, const state::Store& store, Time now) {
  std::erase_if(estimates_, [&](const auto& entry) { return !entry.second.Holds(now); });
  if (!estimates_.contains(node) && !use.contains(node)) return;
  auto& estimate = estimates_.contains(node) ? estimates_[node] : estimates_[node] = {use.at(node)};
  if (const auto* known = store.Find(node)) estimate.percent += 100 * bytes / MemorySize(*known);
  estimate.open_moves += open_moves;
  estimate.until = now + lag_;
}

}  // namespace swarmctl::planning
