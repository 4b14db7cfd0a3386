#include "reconcilers/round/round_report.hpp"

#include <fmt/core.h>

namespace swarmctl::reconcilers {

using Step = state::RoundNode::Step;

std::vector<Event> EventsOf(const state::Round& round) {
  std::vector<Event> events;
  const auto add = [&](Event::Kind kind, std::string_view what,
                       const state::RoundNode* entry = nullptr) -> Event& {
    if (round.turn) entry = &round.nodes.front();
    return events.emplace_back(
        Event{.kind = kind,
              .node = entry != nullptr ? entry->id : state::NodeId(),
              .hostname = entry != nullptr ? entry->hostname : "",
              .details = {{"kind", round.turn ? "turn" : "round"}},
              .subject = fmt::format("round/{}/{}", FormatTimestamp(round.began), what)});
  };
  add(Event::Kind::kRoundStarted, "begun");
  for (const auto& entry : round.nodes) {
    if (entry.step != Step::kDone) continue;
    add(Event::Kind::kRoundNodeDone, entry.id.text, &entry).details["restarted"] =
        entry.restart != state::RoundNode::Restart::kNotSeen;
  }
  if (!round.stopped.empty())
    add(Event::Kind::kRoundStopped, fmt::format("stopped/{}", round.runs)).details["reason"] =
        round.stopped;
  if (!round.Open()) {
    add(Event::Kind::kRoundEnded, "ended").result = round.cancelled         ? "cancelled"
                                                    : round.stopped.empty() ? "completed"
                                                                            : "failed";
  }
  return events;
}

void DescribeRound(const state::Round& round, Status& status) {
  auto& shown = status.round.emplace(Status::Round{.kind = round.turn ? "turn" : "round",
                                                   .stopped = round.stopped,
                                                   .waits_for = round.waits_for});
  std::string steps;
  for (const auto& entry : round.nodes) {
    shown.nodes += entry.step == Step::kSkipped ? 0 : 1;
    shown.done += entry.step == Step::kDone ? 1 : 0;
    if (entry.step == Step::kWaiting || entry.Finished()) continue;
    shown.under_way[entry.hostname] = Name(entry.step);
    steps += fmt::format("; {}: {}", entry.hostname, Name(entry.step));
  }
  const auto what =
      round.turn ? "a turn" : fmt::format("a round ({} of {} nodes done)", shown.done, shown.nodes);
  status.notes.push_back(fmt::format("{} is open, and holds automatic passes back{}", what, steps));
  if (!round.waits_for.empty()) status.notes.push_back("it waits, because " + round.waits_for);
  if (round.stopped.empty()) return;
  status.notes.push_back(
      fmt::format("it has stopped: {}; {}swarmctl roll --cancel ends it", round.stopped,
                  round.turn || round.rebuilt ? "" : "swarmctl roll resumes it, and "));
}

}  // namespace swarmctl::reconcilers
