#include "test/support/swarm/orchestrator.hpp"

#include <algorithm>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr int kTasksKeptPerSlot = 5;
constexpr Duration kReapDelay = 250ms;

// A scale-down cuts from the end: first slots with two tasks or with no node, then those on the
// nodes that hold the most, and of one node's, those that do not run and the highest numbers.
void SortForScaleDown(std::vector<SimSlot>& slots) {
  std::ranges::sort(slots, {}, [](const SimSlot& slot) {
    return std::pair(std::ranges::count(slot, TaskState::kRunning, &SimTask::state) == 0,
                     slot.front().slot);
  });
  std::map<std::string, std::size_t> seen_on;
  std::map<std::int64_t, std::pair<std::size_t, std::size_t>> rank;
  for (const auto& slot : slots) {
    const auto& task = slot.front();
    const auto nth = slot.size() == 1 && !task.node.empty() ? ++seen_on[task.node] : SIZE_MAX;
    rank.emplace(task.slot, std::pair(nth, rank.size()));
  }
  std::ranges::sort(slots, {}, [&](const SimSlot& slot) { return rank[slot.front().slot]; });
}

}  // namespace

SimOrchestrator::SimOrchestrator(Cluster& cluster)
    : cluster_(cluster), restarts_(cluster, Waker()), scheduler_(cluster) {
  for (const auto& [id, node] : cluster.nodes) Notice({Change::Kind::kNode, "update", id});
  for (const auto& [id, service] : cluster.services) {
    Notice({Change::Kind::kService, "update", id});
    // A new leader does not know which old task a held one was waiting for.
    for (const auto& [serial, task] : service.tasks) {
      if (task.desired != TaskState::kReady) continue;
      const auto due = task.changed + task.revision->restart_delay;
      restarts_.StartLater(service, serial, due - cluster.loop.Now(), 0);
    }
  }
}

WakeService SimOrchestrator::Waker() {
  return [this](const std::string& id, Duration after) {
    cluster_.loop.After(after, scope_.Token(), [this, id] {
      stirred_services_.insert(id);
      TickSoon();
    });
  };
}

void SimOrchestrator::Notice(const Change& change) {
  scheduler_.Notice(change);
  if (change.kind == Change::Kind::kNode) {
    written_nodes_.insert(change.id);
  } else {
    stirred_services_.insert(change.id);
    if (change.kind == Change::Kind::kService) written_services_.insert(change.id);
  }
  TickSoon();
  if (change.kind == Change::Kind::kTask && !std::exchange(reap_due_, true)) {
    cluster_.loop.After(kReapDelay, scope_.Token(), [this] { Reap(); });
  }
}

void SimOrchestrator::TickSoon() {
  if (std::exchange(tick_due_, true)) return;
  cluster_.loop.After(cluster_.random.Span(2ms, 20ms), scope_.Token(), [this] { Tick(); });
}

void SimOrchestrator::Tick() {
  tick_due_ = false;
  const auto nodes = std::exchange(written_nodes_, {});
  const auto written = std::exchange(written_services_, {});
  const auto stirred = std::exchange(stirred_services_, {});
  for (const auto& id : nodes) {
    if (const auto* node = cluster_.EditNode(id)) EnforceConstraints(*node);
  }
  std::erase_if(updaters_, [&](auto& entry) { return !cluster_.services.contains(entry.first); });
  for (auto& [id, service] : cluster_.services) {
    if (nodes.empty() && !stirred.contains(id)) continue;
    restarts_.Step(service);
    const auto mode = service.current->mode;
    if (mode == Revision::Mode::kReplicated && written.contains(id)) ReconcileReplicated(service);
    if (mode == Revision::Mode::kGlobal && (written.contains(id) || !nodes.empty())) {
      ReconcileGlobal(service);
    }
    const auto updater = updaters_.find(id);
    if (updater != updaters_.end() && !updater->second.Step(service)) updaters_.erase(updater);
  }
  AttachNetworks();
}

// A slot counts while it has a wanted task, or while it is spent: its last task may not restart.
SimSlot SimOrchestrator::Updatable(const SimService& service, SimSlot slot) const {
  if (slot.empty()) return slot;
  const auto newest = std::ranges::max(slot, {}, &SimTask::changed);
  std::erase_if(slot, [](const SimTask& task) { return !task.Wanted(); });
  if (slot.empty() && service.update_state != "rollback_started" &&
      !restarts_.WouldRestart(service, newest)) {
    slot.push_back(newest);
  }
  cluster_.random.Shuffle(slot);
  return slot;
}

void SimOrchestrator::ReconcileReplicated(SimService& service) {
  std::map<std::int64_t, SimSlot> all;
  for (const auto& [serial, task] : service.tasks) all[task.slot].push_back(task);
  std::vector<SimSlot> slots;
  std::set<std::int64_t> taken;
  for (const auto& [number, tasks] : all) {
    auto live = Updatable(service, tasks);
    if (live.empty()) continue;
    taken.insert(number);
    slots.push_back(std::move(live));
  }
  cluster_.random.Shuffle(slots);

  const auto wanted = service.current->replicas;
  if (std::ssize(slots) > wanted) SortForScaleDown(slots);
  for (; std::ssize(slots) > wanted; slots.pop_back()) {
    for (const auto& task : slots.back()) {
      if (task.node.empty() && cluster_.removals_to_miss > 0) {
        --cluster_.removals_to_miss;
        cluster_.Report(service, *service.Task(task.serial), task.state, "no suitable node");
        continue;
      }
      cluster_.Desire(service, *service.Task(task.serial), TaskState::kRemove,
                      StopCause::kScaleDown);
    }
  }
  Update(service, std::move(slots));
  for (std::int64_t number = 1; std::ssize(taken) < wanted; ++number) {
    if (taken.insert(number).second) cluster_.CreateTask(service, number, "", TaskState::kRunning);
  }
  // Dead slots go at once, even if a container is still stopping.
  for (const auto& [number, tasks] : all) {
    if (taken.contains(number)) continue;
    for (const auto& task : tasks) cluster_.DeleteTask(service, task.serial);
  }
}

void SimOrchestrator::ReconcileGlobal(SimService& service) {
  std::map<std::string, SimSlot> by_node;
  for (const auto& [serial, task] : service.tasks) by_node[task.node].push_back(task);
  std::vector<SimSlot> slots;
  for (const auto& [id, node] : cluster_.nodes) {
    auto live = Updatable(service, by_node[id]);
    if (node.Evicts() || !MeetsConstraints(*service.current, node)) {
      for (const auto& task : live) {
        cluster_.Desire(service, *service.Task(task.serial), TaskState::kShutdown,
                        StopCause::kDrain);
      }
    } else if (node.Availability() == "active" && live.empty()) {
      cluster_.CreateTask(service, 0, id, TaskState::kRunning);
    } else if (node.Availability() == "active") {
      slots.push_back(std::move(live));
    }
  }
  Update(service, std::move(slots));
}

void SimOrchestrator::Update(SimService& service, std::vector<SimSlot> slots) {
  const auto running = updaters_.find(service.id);
  if (running != updaters_.end() && running->second.Target().SameSpec(*service.current)) return;
  updaters_.erase(service.id);
  updaters_.try_emplace(service.id, cluster_, restarts_, Waker(), service, std::move(slots));
}

// It judges by the service's constraints, not by those that the task was made with.
void SimOrchestrator::EnforceConstraints(const SimNode& node) {
  if (node.Availability() != "active") return;
  for (auto& [id, service] : cluster_.services) {
    if (MeetsConstraints(*service.current, node)) continue;
    for (auto& [serial, task] : service.tasks) {
      if (task.node != node.id || !task.Wanted()) continue;
      cluster_.Report(service, task, TaskState::kRejected,
                      "assigned node no longer meets constraints", StopCause::kEnforcer);
    }
  }
}

// The first task of a network to come to a node, and the last to go, each update the node.
void SimOrchestrator::AttachNetworks() {
  std::map<std::string_view, std::set<std::string>> needed;
  for (const auto& [id, service] : cluster_.services) {
    for (const auto& [serial, task] : service.tasks) {
      const auto& networks = task.revision->networks;
      if (!task.Stopped()) needed[task.node].insert(networks.begin(), networks.end());
    }
  }
  for (auto& [id, node] : cluster_.nodes) {
    if (node.attachments == needed[id]) continue;
    node.attachments = std::move(needed[id]);
    cluster_.Commit(node);
  }
}

void SimOrchestrator::Reap() {
  for (auto& [id, service] : cluster_.services) {
    std::map<std::pair<std::int64_t, std::string_view>, int> newer;
    std::vector<std::int64_t> spent;
    for (auto entry = service.tasks.rbegin(); entry != service.tasks.rend(); ++entry) {
      const auto& task = entry->second;
      const bool history = ++newer[{task.slot, task.slot == 0 ? std::string_view(task.node) : ""}] >
                           kTasksKeptPerSlot;
      const bool over = task.Stopped() || task.state < TaskState::kAssigned;
      const bool orphaned = !task.node.empty() && !cluster_.nodes.contains(task.node);
      if (!task.Wanted() &&
          (orphaned || (over && (history || task.desired == TaskState::kRemove)))) {
        spent.push_back(task.serial);
      }
    }
    for (const auto serial : spent) cluster_.DeleteTask(service, serial);
  }
  reap_due_ = false;
}

}  // namespace swarmctl::test
