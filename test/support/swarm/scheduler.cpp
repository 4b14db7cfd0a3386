#include "test/support/swarm/scheduler.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kFailuresThatCount = 5;
constexpr Duration kFailureMemory = 5min;

std::string_view NodeAttribute(const SimNode& node, std::string_view key) {
  constexpr std::string_view kLabel = "node.labels.";
  if (key.starts_with(kLabel)) return node.Labels()[key.substr(kLabel.size())].Text();
  if (key == "node.id") return node.id;
  if (key == "node.hostname") return node.machine.hostname;
  if (key == "node.role") return node.machine.manager ? "manager" : "worker";
  if (key == "node.platform.os") return "linux";
  if (key == "node.platform.arch") return node.machine.architecture;
  return {};
}

std::string_view GoArchitecture(std::string_view name) {
  if (name == "x86_64") return "amd64";
  return name == "aarch64" ? "arm64" : name;
}

bool SupportsPlatform(const Revision& revision, const SimNode& node) {
  const auto platforms = revision.Placement()["Platforms"].Items();
  return platforms.empty() || std::ranges::any_of(platforms, [&](JsonView platform) {
           const auto os = platform["OS"].Text();
           const auto architecture = GoArchitecture(platform["Architecture"].Text());
           return (os.empty() || os == "linux") &&
                  (architecture.empty() ||
                   architecture == GoArchitecture(node.machine.architecture));
         });
}

// A task holds its reservation and ports until it stops, but counts only while it is wanted.
struct NodeUsage {
  std::int64_t memory = 0;
  std::int64_t nano_cpus = 0;
  std::set<std::string_view> ports;
  std::int64_t tasks = 0;
  std::int64_t siblings = 0;
};

std::map<std::string_view, NodeUsage> UsageByNode(const ClusterState& cluster,
                                                  const SimService& service) {
  std::map<std::string_view, NodeUsage> usage;
  for (const auto& [id, other] : cluster.services) {
    for (const auto& [serial, held] : other.tasks) {
      if (held.state < TaskState::kAssigned || held.Stopped()) continue;
      auto& used = usage[held.node];
      used.memory += held.revision->memory;
      used.nano_cpus += held.revision->nano_cpus;
      used.ports.insert(held.revision->host_ports.begin(), held.revision->host_ports.end());
      used.tasks += held.Wanted() ? 1 : 0;
      used.siblings += held.Wanted() && &other == &service ? 1 : 0;
    }
  }
  return usage;
}

// Empty if the task fits on the node.
std::string_view Misfit(const Revision& need, const SimNode& node, const NodeUsage& used) {
  if ((need.memory > 0 && used.memory + need.memory > node.machine.memory) ||
      (need.nano_cpus > 0 && used.nano_cpus + need.nano_cpus > node.machine.nano_cpus)) {
    return "insufficient resources";
  }
  if (!MeetsConstraints(need, node)) return "scheduling constraints not satisfied";
  if (!SupportsPlatform(need, node)) return "unsupported platform";
  if (std::ranges::any_of(need.host_ports, [&](auto& port) { return used.ports.contains(port); })) {
    return "host-mode port already in use";
  }
  const auto most = need.Placement()["MaxReplicas"].Integer();
  return most > 0 && used.siblings >= most ? "max replicas per node limit exceed" : "";
}

// Empty if the node can take the task.
std::string_view Obstacle(const Revision& need, const SimNode& node, const NodeUsage& used) {
  if (node.state != "ready" || node.Availability() != "active") {
    return "node not available for new tasks";
  }
  return Misfit(need, node, used);
}

}  // namespace

bool HasRoom(const ClusterState& cluster, const SimService& service, const Revision& spec,
             const std::function<bool(const SimNode&)>& open) {
  auto usage = UsageByNode(cluster, service);
  return std::ranges::any_of(cluster.nodes, [&](const auto& entry) {
    return open(entry.second) && Misfit(spec, entry.second, usage[entry.first]).empty();
  });
}

bool MeetsConstraints(const Revision& revision, const SimNode& node) {
  return std::ranges::all_of(revision.constraints, [&](std::string_view constraint) {
    const auto at = std::min(constraint.find("=="), constraint.find("!="));
    const auto actual = NodeAttribute(node, Trim(constraint.substr(0, at)));
    return EqualsIgnoringCase(actual, Trim(constraint.substr(at + 2))) == (constraint[at] == '=');
  });
}

struct SimScheduler::Candidate {
  const SimNode* node;
  std::string_view obstacle;
  std::int64_t failures;
  std::int64_t siblings;
  std::int64_t tasks;
};

void SimScheduler::Notice(const Change& change) {
  if (change.kind == Change::Kind::kService) return;
  if (change.kind == Change::Kind::kTask) {
    const auto& task = cluster_.services.at(change.id).tasks.at(change.task);
    forgotten_.erase(task.serial);
    if (task.state == TaskState::kFailed || task.state == TaskState::kRejected) {
      failures_[{task.node, change.id, task.revision->version}].emplace(task.serial, task.changed);
    }
  }
  if (std::exchange(due_, true)) return;
  cluster_.loop.After(cluster_.random.Span(50ms, 90ms), scope_.Token(), [this] { Run(); });
}

void SimScheduler::Run() {
  due_ = false;
  std::vector<SimService*> services;
  services.reserve(cluster_.services.size());
  for (auto& [id, service] : cluster_.services) services.push_back(&service);
  cluster_.random.Shuffle(services);
  for (auto* service : services) {
    for (auto& [serial, task] : service->tasks) {
      if (task.state == TaskState::kPending && !forgotten_.contains(serial)) Place(*service, task);
    }
  }
}

std::vector<SimScheduler::Candidate> SimScheduler::Survey(const SimService& service,
                                                          const SimTask& task) {
  auto usage = UsageByNode(cluster_, service);
  std::erase_if(failures_, [&](auto& entry) {
    return cluster_.loop.Now() - entry.second.rbegin()->second > kFailureMemory;
  });
  std::vector<Candidate> candidates;
  for (const auto& [id, node] : cluster_.nodes) {
    if (!task.node.empty() && task.node != id) continue;
    const auto failed = failures_.find({id, service.id, task.revision->version});
    const auto failures = failed == failures_.end() ? 0 : std::ssize(failed->second);
    const auto& used = usage[id];
    candidates.push_back({&node, Obstacle(*task.revision, node, used),
                          failures < kFailuresThatCount ? 0 : failures, used.siblings, used.tasks});
  }
  return candidates;
}

// A branch's count takes in its nodes that have no room, too.
void SimScheduler::KeepEmptiestBranch(std::string_view descriptor,
                                      std::vector<Candidate>& candidates) {
  const auto branch = [&](const Candidate& one) { return NodeAttribute(*one.node, descriptor); };
  std::map<std::string_view, std::int64_t> counts;
  std::set<std::string_view> with_room;
  for (const auto& candidate : candidates) {
    counts[branch(candidate)] += candidate.siblings;
    if (candidate.obstacle.empty()) with_room.insert(branch(candidate));
  }
  if (with_room.empty()) return;
  std::vector<std::string_view> open(with_room.begin(), with_room.end());
  cluster_.random.Shuffle(open);
  const auto chosen = std::ranges::min(open, {}, [&](auto name) { return counts[name]; });
  std::erase_if(candidates, [&](const Candidate& one) { return branch(one) != chosen; });
}

void SimScheduler::Place(SimService& service, SimTask& task) {
  auto candidates = Survey(service, task);
  if (candidates.empty()) return;
  const std::string obstacle(candidates.back().obstacle);
  for (const auto preference : task.revision->Placement()["Preferences"].Items()) {
    KeepEmptiestBranch(preference["Spread"]["SpreadDescriptor"].Text(), candidates);
  }
  std::erase_if(candidates, [](const Candidate& one) { return !one.obstacle.empty(); });
  if (!candidates.empty()) {
    cluster_.random.Shuffle(candidates);
    const auto best = std::ranges::min(candidates, {}, [](const Candidate& one) {
      return std::tuple(one.failures, one.siblings, one.tasks);
    });
    cluster_.Assign(service, task, best.node->id);
  } else if (!task.node.empty() || task.revision->version >= service.current->version) {
    cluster_.Report(service, task, TaskState::kPending, "no suitable node (" + obstacle + ")");
  } else if (task.Wanted()) {
    forgotten_.insert(task.serial);
  } else {
    cluster_.Report(service, task, TaskState::kShutdown);
  }
}

}  // namespace swarmctl::test
