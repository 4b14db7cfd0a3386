#include "reconcilers/shared/drains.hpp"

namespace swarmctl::reconcilers {

std::optional<planning::DrainMethod> DrainWork::MethodFor(const state::ServiceId& service) const {
  const auto step = steps.find(service);
  return step == steps.end() ? std::nullopt : std::optional(step->second.method);
}

int DrainWork::FailedMoves(const state::ServiceId& service) const {
  return failed_moves.contains(service) ? failed_moves.at(service) : 0;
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

void Drains::NoteMoveEnded(const state::ServiceId& service) {
  for (auto& [node, work] : open_) {
    if (work.last_call) ++work.failed_moves[service];
  }
}

std::set<state::NodeId> Drains::Nodes() const {
  std::set<state::NodeId> nodes;
  for (const auto& [node, work] : open_) nodes.insert(node);
  return nodes;
}

}  // namespace swarmctl::reconcilers
