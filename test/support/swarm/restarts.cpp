#include "test/support/swarm/restarts.hpp"

namespace swarmctl::test {
namespace {

constexpr Duration kWaitForOldTask = std::chrono::minutes(1);

}  // namespace

void SimRestarts::StartLater(const SimService& service, std::int64_t task, Duration delay,
                             std::int64_t old) {
  const auto now = cluster_.loop.Now();
  holds_[task] = {service.id, now + delay, now + kWaitForOldTask, old};
  wake_(service.id, delay);
  if (old != 0) wake_(service.id, kWaitForOldTask);
}

// The old task's deletion is not its stopping, so it leaves the new one to wait out the minute.
bool SimRestarts::Released(SimService& service, const Hold& hold) const {
  const auto now = cluster_.loop.Now();
  if (now < hold.earliest) return false;
  if (hold.old == 0 || now >= hold.latest) return true;
  const auto* old = service.Task(hold.old);
  if (old == nullptr) return false;
  const auto* node = cluster_.EditNode(old->node);
  return old->Stopped() || (!old->node.empty() && (node == nullptr || node->Down()));
}

bool SimRestarts::WouldRestart(const SimService& service, const SimTask& task) const {
  const auto& policy = *task.revision;
  const auto tried = attempts_.find({service.id, task.slot, policy.version});
  return policy.restarts && (policy.most_restarts == 0 || tried == attempts_.end() ||
                             tried->second < policy.most_restarts);
}

void SimRestarts::Step(SimService& service) {
  std::erase_if(holds_, [&](auto& entry) {
    const auto& [serial, hold] = entry;
    if (hold.service != service.id) return false;
    auto* task = service.Task(serial);
    if (task != nullptr && !Released(service, hold)) return false;
    if (task != nullptr) cluster_.Desire(service, *task, TaskState::kRunning);
    return true;
  });
  for (auto& [serial, task] : service.tasks) {
    if (!task.Wanted() || Holds(serial)) continue;
    const auto* node = cluster_.EditNode(task.node);
    const bool evicted = !task.node.empty() && (node == nullptr || node->Evicts());
    if (task.Stopped() || evicted) Restart(service, task, node);
  }
}

void SimRestarts::Restart(SimService& service, SimTask& task, const SimNode* node) {
  const bool lost = node == nullptr || node->Down();
  const bool drained = node != nullptr && node->Availability() == "drain";
  const bool global = service.current->mode == Revision::Mode::kGlobal;
  cluster_.Desire(service, task, TaskState::kShutdown,
                  lost ? StopCause::kNodeLost : StopCause::kDrain);
  if (!WouldRestart(service, task)) return;
  if (global && (lost || node->Availability() != "active")) return;
  const auto& next =
      cluster_.CreateTask(service, task.slot, global ? task.node : "", TaskState::kReady);
  if (next.revision->most_restarts > 0)
    ++attempts_[{service.id, next.slot, next.revision->version}];
  StartLater(service, next.serial, drained ? Duration() : task.revision->restart_delay,
             lost || task.Stopped() ? 0 : task.serial);
}

}  // namespace swarmctl::test
