#include "test/support/swarm/updater.hpp"

#include <algorithm>

#include "test/support/swarm/scheduler.hpp"

namespace swarmctl::test {

SimUpdater::SimUpdater(Cluster& cluster, SimRestarts& restarts, WakeService wake,
                       SimService& service, std::vector<SimSlot> slots)
    : cluster_(cluster),
      restarts_(restarts),
      wake_(std::move(wake)),
      target_(service.current),
      rolling_back_(service.update_state == "rollback_started"),
      policy_(rolling_back_ ? target_->rollback : target_->update) {
  if (!service.update_state.ends_with("paused")) {
    for (auto& slot : slots) {
      if (slot.size() > 1 || IsDirty(service, slot.front())) queue_.push_back(std::move(slot));
    }
  }
  dirty_ = queue_.size();
  stopped_ = queue_.empty();
  if (stopped_ && (rolling_back_ || service.update_state == "updating")) Complete(service);
  if (stopped_) return;
  if (service.update_state.empty()) SetStatus(service, "updating", "update in progress");
  workers_.resize(policy_.parallelism == 0 ? dirty_ : policy_.parallelism);
}

bool SimUpdater::IsDirty(const SimService& service, const SimTask& task) {
  const auto& made = *task.revision;
  if (&made == target_.get()) return false;
  if (!target_->SameContainer(made) || target_->start_interval != made.start_interval) return true;
  const bool same_credential = made.sender.credential == target_->sender.credential;
  if (!target_->SamePlacement(made)) {
    // A change of placement alone spares a task whose node meets the new constraints. Platforms
    // are not looked at, and neither are ports.
    const auto* node = cluster_.EditNode(task.node);
    if (!same_credential || node == nullptr) return true;
    if (!target_->Placement()) {
      cluster_.manager_crashes.push_back(service.name + " was written without a Placement by " +
                                         target_->sender.name);
    }
    return !MeetsConstraints(*target_, *node);
  }
  const bool pulled = task.Wanted() && task.state >= TaskState::kReady && !task.Stopped();
  return (!same_credential && !pulled) || !target_->SameEndpoint(made);
}

bool SimUpdater::Step(SimService& service) {
  // Failures that come while the last slots are worked on are looked at afterwards.
  if (!queue_.empty()) CountFailures(service);
  bool busy = false;
  for (auto& worker : workers_) busy |= Advance(service, worker);
  if (busy) return true;
  CountFailures(service);
  if (stopped_) return false;
  if (!monitors_until_) {
    if (policy_.delay >= policy_.monitor) policy_.monitor = policy_.delay + std::chrono::seconds(1);
    monitors_until_ = cluster_.loop.Now() + policy_.monitor;
    wake_(service.id, policy_.monitor);
  }
  if (cluster_.loop.Now() < *monitors_until_) return true;
  Complete(service);
  return false;
}

// Says whether the worker is still busy.
bool SimUpdater::Advance(SimService& service, Worker& worker) {
  const auto now = cluster_.loop.Now();
  while (now >= worker.rests_until) {
    if (worker.slot.empty()) {
      if (queue_.empty()) return false;
      worker = {.slot = std::move(queue_.front())};
      queue_.pop_front();
      Begin(service, worker);
    }
    if (restarts_.Holds(worker.awaited)) return true;
    if (worker.made_it) {
      const auto* task = service.Task(worker.awaited);
      if (task == nullptr || task->state < TaskState::kRunning) return true;
      watched_[task->serial] = now;
      if (policy_.start_first && !task->Stopped()) ShutDown(service, worker.slot, 0);
    }
    worker = {.rests_until = now + policy_.delay};
    if (policy_.delay > Duration()) wake_(service.id, policy_.delay);
  }
  return true;
}

void SimUpdater::Begin(SimService& service, Worker& worker) {
  // A clean task is reused, healthy or not, and the slot's others stop at once, whatever the order.
  const SimTask* clean = nullptr;
  for (const auto& task : worker.slot) {
    if (!task.Wanted() || IsDirty(service, task)) continue;
    clean = &task;
    if (task.desired == TaskState::kRunning) break;
  }
  if (clean != nullptr) {
    const auto old = ShutDown(service, worker.slot, clean->serial);
    if (clean->desired == TaskState::kRunning) return;
    worker.awaited = clean->serial;
    restarts_.StartLater(service, clean->serial, {}, old);
    return;
  }
  const auto& first = worker.slot.front();
  const bool global = target_->mode == Revision::Mode::kGlobal;
  auto& task =
      cluster_.CreateTask(service, first.slot, global ? first.node : "", TaskState::kReady);
  task.revision = target_;
  worker.awaited = task.serial;
  worker.made_it = true;
  watched_[task.serial];
  restarts_.StartLater(service, task.serial, {},
                       policy_.start_first ? 0 : ShutDown(service, worker.slot, 0));
}

// Returns the last task that it shut down and that has yet to stop; zero if there is none.
std::int64_t SimUpdater::ShutDown(SimService& service, const SimSlot& slot, std::int64_t except) {
  std::int64_t last = 0;
  for (const auto& copy : slot) {
    auto* task = service.Task(copy.serial);
    if (task == nullptr || task->serial == except || !task->Wanted()) continue;
    cluster_.Desire(service, *task, TaskState::kShutdown, StopCause::kUpdate);
    last = task->Stopped() ? 0 : task->serial;
  }
  return last;
}

void SimUpdater::CountFailures(SimService& service) {
  if (stopped_ || policy_.on_failure == "continue") return;
  std::erase_if(watched_, [&](const auto& entry) {
    const auto& [serial, since] = entry;
    const auto* task = service.Task(serial);
    if (task == nullptr || !task->Stopped()) return false;
    if (!since || cluster_.loop.Now() - *since <= policy_.monitor) ++failures_;
    return true;
  });
  if (failures_ / static_cast<double>(dirty_) <= policy_.most_failures) return;
  stopped_ = true;
  queue_.clear();
  if (service.update_state.empty()) return;
  const std::string cause = " due to failure or early termination of a task";
  if (rolling_back_) return SetStatus(service, "rollback_paused", "rollback paused" + cause);
  if (policy_.on_failure == "pause") return SetStatus(service, "paused", "update paused" + cause);
  if (!service.previous) return;
  service.current = std::exchange(service.previous, nullptr);
  SetStatus(service, "rollback_started", "update rolled back" + cause);
}

void SimUpdater::SetStatus(SimService& service, std::string state, std::string message) {
  service.update_state = std::move(state);
  service.update_message = std::move(message);
  cluster_.Commit(service);
}

// A write that came meanwhile has cleared the status, and it stays cleared.
void SimUpdater::Complete(SimService& service) {
  if (service.update_state == "rollback_started") {
    SetStatus(service, "rollback_completed", "rollback completed");
  } else if (!service.update_state.empty()) {
    SetStatus(service, "completed", "update completed");
  }
}

}  // namespace swarmctl::test
