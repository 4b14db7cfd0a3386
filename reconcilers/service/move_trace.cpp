#include "reconcilers/service/move_trace.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::reconcilers {

std::string Hostnames(const state::Store& store, const std::vector<state::NodeId>& nodes) {
  std::string names;
  for (const auto& node : nodes) names += (names.empty() ? "" : ",") + store.HostnameOf(node);
  return names;
}

std::string SubjectOf(std::string_view kind, const state::ServiceId& service,
                      const state::MoveRecord& record) {
  return fmt::format("{}/{}/{}", kind, service.text, record.since);
}

void MoveTrace::Note(const state::MoveRecord& record, Duration move_timeout,
                     const OpenIntent* intent, const Drains& drains) {
  sources_.insert(record.from.begin(), record.from.end());
  // A move that grew out of a pin has no deadline.
  const auto began = record.began                    ? record.began
                     : record.deadline == WallTime() ? record.proven_until
                                                     : record.deadline - move_timeout;
  began_ = std::min(began_, began.value_or(WallTime::max()));
  const auto drained = [&](const state::NodeId& node) { return drains.All().contains(node); };
  const auto drain = Name(planning::MoveReason::kDrain);
  if (std::ranges::any_of(record.from, drained) || record.kind == state::MoveKind::kBack)
    why_ = drain;
  if (intent != nullptr && why_ != drain) why_ = Name(intent->move.reason);
}

std::vector<state::NodeId> MoveTrace::Destinations(const state::Workload& workload) const {
  std::set<state::NodeId> nodes;
  for (const auto& task : workload.tasks) {
    if (task.Wanted() && !task.node.Empty() && task.created > began_) nodes.insert(task.node);
  }
  return {nodes.begin(), nodes.end()};
}

}  // namespace swarmctl::reconcilers
