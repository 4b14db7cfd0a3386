#include "planning/balance/measured_use.hpp"

#include <algorithm>

#include "planning/balance/load_model.hpp"
#include "planning/health/slots.hpp"

namespace swarmctl::planning {
namespace {

constexpr Duration kTimeToGrow = std::chrono::minutes(10);
constexpr double kSaturatedPercent = 90;
// Tasks whose weights are within this share of their service's count as equal.
constexpr double kSameWeight = 0.1;
// A node is never planned to be fuller than this.
constexpr double kUsableShare = 0.9;
// Few distinct sizes keep the proofs of room quick.
constexpr std::int64_t kMemoryStep = 16 << 20;
constexpr std::int64_t kCpuStep = 50'000'000;

struct Mean {
  double sum = 0;
  double count = 0;

  void Add(double value) {
    sum += value;
    ++count;
  }
  double Value() const { return sum / count; }
};

struct MeasuredTask {
  const state::NodeId* node;
  state::Use use;
  bool young;
};

std::vector<MeasuredTask> MeasuredTasks(const state::Workload& workload, const Reports& reports,
                                        WallTime now) {
  std::vector<MeasuredTask> tasks;
  for (const auto& task : workload.tasks) {
    const auto report = task.Wanted() && !task.Stopped() ? reports.find(task.node) : reports.end();
    if (report == reports.end()) continue;
    const auto found = report->second->containers.find(task.container);
    if (found != report->second->containers.end())
      tasks.push_back({&task.node, found->second, now < task.created + kTimeToGrow});
  }
  return tasks;
}

void AddService(const state::ServiceId& id, const std::vector<MeasuredTask>& tasks,
                double earlier_weight, state::Usage& usage) {
  Mean grown;
  for (const auto& task : tasks) {
    if (!task.young) grown.Add(task.use.memory_bytes);
  }
  const double grows_to = grown.count > 0 ? grown.Value() : earlier_weight;
  Mean memory;
  Mean cpus;
  Mean weight;
  std::map<state::NodeId, Mean> weight_on;
  for (const auto& task : tasks) {
    const double bytes =
        task.young ? std::max(task.use.memory_bytes, grows_to) : task.use.memory_bytes;
    memory.Add(task.use.memory_bytes);
    cpus.Add(task.use.cpus);
    weight.Add(bytes);
    weight_on[*task.node].Add(bytes);
    auto& node = usage.nodes.at(*task.node);
    node.outside_tasks -= task.use.memory_bytes;
    node.expected_percent += bytes - task.use.memory_bytes;
  }
  auto& service =
      usage.services[id] = {std::ssize(tasks), {memory.Value(), cpus.Value()}, weight.Value()};
  // Young tasks that differ must not raise each other's weights from one reading to the next.
  if (grown.count == 0) service.weight = std::max(memory.Value(), earlier_weight);
  for (const auto& [node, here] : weight_on) {
    if (std::max(here.Value() - service.weight, service.weight - here.Value()) >
        kSameWeight * service.weight)
      service.weight_on[node] = here.Value();
  }
}

std::int64_t RoundedUp(double amount, std::int64_t step) {
  return (static_cast<std::int64_t>(amount) + step - 1) / step * step;
}

}  // namespace

state::Usage MatchReports(const state::Snapshot& cluster, const Reports& reports,
                          const state::Usage& earlier, WallTime now) {
  state::Usage usage{now};
  Reports live;
  for (const auto& node : cluster.nodes) {
    const auto report = reports.find(node->id);
    if (report == reports.end() || node->state == state::NodeState::kDown) continue;
    live.insert(*report);
    const auto& use = report->second->node;
    // `expected_percent` is in bytes until the end.
    usage.nodes[node->id] = {
        .use = use, .expected_percent = use.memory_bytes, .outside_tasks = use.memory_bytes};
  }
  for (const auto& workload : cluster.workloads) {
    const auto& id = workload->service.id;
    const auto tasks = MeasuredTasks(*workload, live, now);
    const auto known = earlier.services.find(id);
    if (!tasks.empty()) {
      AddService(id, tasks, known == earlier.services.end() ? 0 : known->second.weight, usage);
    } else if (known != earlier.services.end() &&
               now < NewestTaskTime(workload->tasks) + kTimeToGrow) {
      // Its only task has just been replaced, and no agent has seen the new one yet.
      usage.services[id] = {.weight = known->second.weight};
    }
  }
  for (const auto& node : cluster.nodes) {
    const auto found = usage.nodes.find(node->id);
    if (found == usage.nodes.end()) continue;
    auto& figures = found->second;
    const auto percent = [&](double bytes) {
      return std::min(100 * bytes / MemorySize(*node), 100.0);
    };
    figures.memory_percent = percent(figures.use.memory_bytes);
    figures.expected_percent = percent(figures.expected_percent);
    figures.cpu_percent =
        100 * figures.use.cpus / std::max(static_cast<double>(node->capacity.nano_cpus) / 1e9, 1.0);
    figures.outside_tasks = std::max(figures.outside_tasks, 0.0);
  }
  return usage;
}

MemoryUse SamplesOf(const state::Usage& usage) {
  MemoryUse samples;
  for (const auto& [id, node] : usage.nodes) samples[id] = node.expected_percent;
  return samples;
}

void ApplyUsage(std::shared_ptr<const state::Usage> usage, const Settings& settings,
                PassPolicy& policy) {
  for (const auto& [id, node] : usage->nodes) {
    if (node.cpu_percent >= kSaturatedPercent)
      policy.avoided_nodes.emplace(id, SkipReason::kCpuSaturated);
  }
  if (policy.memory && settings.agent_is_signal) policy.memory->measured = std::move(usage);
}

state::Snapshot WithUseReserved(state::Snapshot cluster, const state::Usage& usage) {
  for (auto& node : cluster.nodes) {
    const auto found = usage.nodes.find(node->id);
    auto smaller = std::make_shared<state::Node>(*node);
    const double outside = found == usage.nodes.end() ? 0 : found->second.outside_tasks;
    smaller->capacity.memory_bytes =
        static_cast<std::int64_t>(MemorySize(*node) * kUsableShare - outside);
    node = std::move(smaller);
  }
  for (auto& workload : cluster.workloads) {
    const auto found = usage.services.find(workload->service.id);
    if (found == usage.services.end()) continue;
    auto heavier = std::make_shared<state::Workload>(*workload);
    auto& reserved = heavier->service.reservation;
    double weight = found->second.weight;
    for (const auto& [node, bytes] : found->second.weight_on) weight = std::max(weight, bytes);
    reserved.memory_bytes = std::max(reserved.memory_bytes, RoundedUp(weight, kMemoryStep));
    reserved.nano_cpus =
        std::max(reserved.nano_cpus,
                 static_cast<std::int64_t>(found->second.each.cpus * 1e9) / kCpuStep * kCpuStep);
    workload = std::move(heavier);
  }
  return cluster;
}

}  // namespace swarmctl::planning
