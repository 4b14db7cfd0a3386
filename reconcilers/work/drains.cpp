#include "reconcilers/work/drains.hpp"

#include <algorithm>

namespace swarmctl::reconcilers {

std::optional<planning::DrainMethod> DrainWork::MethodFor(const state::ServiceId& service) const {
  const auto step = steps.find(service);
  return step == steps.end() ? std::nullopt : std::optional(step->second.method);
}

int DrainWork::FailedMoves(const state::ServiceId& service) const {
  return failed_moves.contains(service) ? failed_moves.at(service) : 0;
}

Time DrainWork::LastCallFor(const state::Workload& workload) const {
  return std::min(moving->LastCall(), ScheduleFor(*moving, workload).LastCall());
}

void Drains::ChooseLocalData(const state::NodeId& node, const state::DataRequest& request) {
  auto& work = open_.at(node);
  work.local_data = request;
  // A service that may overlap has no data to keep, and its move must not be disturbed.
  std::erase_if(work.steps, [](const auto& entry) {
    return entry.second.method != planning::DrainMethod::kOverlap;
  });
}

void Drains::Forgive(const state::NodeId& node, const state::ServiceId& service, int failures) {
  auto& work = open_.at(node);
  if (work.FailedMoves(service) <= failures) return;
  work.failed_moves[service] = failures;
  queues_.Wake(service);
}

void Drains::CallOff(const state::ServiceId& service) {
  called_off_.insert(service);
  queues_.Wake(service);
}

void Drains::SendBack(const state::NodeId& node, std::set<state::ServiceId> services) {
  for (const auto& service : services) queues_.Wake(service);
  open_.at(node).to_send_back = std::move(services);
}

void Drains::NoteSentBack(const state::ServiceId& service) {
  for (auto& [node, work] : open_) work.to_send_back.erase(service);
}

bool Drains::Assign(const state::NodeId& node, const state::ServiceId& service,
                    planning::DrainStep step) {
  auto& standing = open_.at(node).steps[service];
  if (standing.method != planning::DrainMethod::kLeaveToSwarm) return false;
  standing = std::move(step);
  if (standing.method != planning::DrainMethod::kLeaveToSwarm) queues_.Wake(service);
  return true;
}

void Drains::Close(const state::NodeId& node) {
  open_.erase(node);
  queues_.WakePass();
}

void Drains::NoteFailedMoves(const state::ServiceId& service, int count) {
  for (auto& [node, work] : open_) {
    if (work.moving) work.failed_moves[service] += count;
  }
}

bool Drains::NoteHarm(const state::ServiceId& service, const planning::Harm& harm) {
  bool taken = false;
  for (auto& [node, work] : open_) {
    if (!work.steps.contains(service)) continue;
    work.harms.push_back(harm);
    taken = true;
  }
  return taken;
}

void Drains::NoteUnseenStop(const state::NodeId& node, const std::string& service, Time exited_by) {
  if (open_.contains(node)) open_.at(node).unseen_stops[service] = exited_by;
}

std::set<state::NodeId> Drains::Closing(Time now) const {
  std::set<state::NodeId> nodes;
  for (const auto& [node, work] : open_) {
    if (work.moving && now >= work.moving->LastCall()) nodes.insert(node);
  }
  return nodes;
}

std::set<state::NodeId> Drains::Nodes() const {
  std::set<state::NodeId> nodes;
  for (const auto& [node, work] : open_) nodes.insert(node);
  return nodes;
}

}  // namespace swarmctl::reconcilers
