#include "reconcilers/report/finished_drains.hpp"

#include <ranges>

namespace swarmctl::reconcilers {

std::vector<Status::FinishedDrain> FinishedDrains(const state::History& history) {
  constexpr std::size_t kShown = 10;
  std::vector<Status::FinishedDrain> drains;
  const auto all = history.All();
  for (const auto* entry : std::views::reverse(all)) {
    if (entry->type != "drain") continue;
    const JsonView details(entry->details);
    const auto* const without_report = entry->warning ? "unknown" : "cancelled";
    drains.push_back(
        {.time = entry->time,
         .node = details["node_id"].String(),
         .hostname = details["node"].String(),
         .status = details["report"] ? details["report"]["status"].String() : without_report,
         .moved = details["moved"].Integer(),
         .seconds = details["seconds"].Number()});
    if (drains.size() == kShown) break;
  }
  return drains;
}

std::optional<json::object> AnswerToDrain(const state::History& history, const state::NodeId& node,
                                          WallTime since) {
  const auto all = history.All();
  for (const auto* entry : std::views::reverse(all)) {
    const JsonView details(entry->details);
    if (!entry->type.starts_with("drain") || details["node_id"].Text() != node.text) continue;
    if (entry->type != "drain" || entry->time < since) break;
    return details["report"] ? details["report"].Object() : json::object{{"error", entry->message}};
  }
  return std::nullopt;
}

}  // namespace swarmctl::reconcilers
