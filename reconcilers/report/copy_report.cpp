#include "reconcilers/report/copy_report.hpp"

#include <fmt/core.h>

namespace swarmctl::reconcilers {
namespace {

using CopyOutcome = state::Copy::Outcome;

std::string ProblemOf(const state::Copy& copy) {
  const auto names = copy.ServiceNames();
  if (copy.outcome == CopyOutcome::kFailed) {
    return fmt::format("{} did not move to {}, and stays on {} with its data: {}", names,
                       copy.to_hostname, copy.from_hostname, copy.error);
  }
  if (copy.outcome != CopyOutcome::kBothKept) return "";
  const auto& home = copy.arrived ? copy.to_hostname : copy.from_hostname;
  const auto& other = copy.arrived ? copy.from_hostname : copy.to_hostname;
  return fmt::format(
      "{0} was copied from {1} to {2}, but {3}. Both copies are kept, since either may have writes "
      "that the other lacks. It stays with the one on {4}; `swarmctl data use {5} --node {6}` "
      "sends "
      "it to the other",
      names, copy.from_hostname, copy.to_hostname, copy.error, home, copy.services.front().name,
      other);
}

std::string SentenceOf(const state::Copy& copy) {
  const auto names = copy.ServiceNames();
  if (copy.Open())
    return fmt::format("copying {} from {} to {}", names, copy.from_hostname, copy.to_hostname);
  if (copy.outcome != CopyOutcome::kMoved) return ProblemOf(copy);
  return fmt::format("moved {} from {} to {} {} its data, with a pause of {:.1f}s", names,
                     copy.from_hostname, copy.to_hostname, copy.without_data ? "without" : "with",
                     Seconds(copy.pause));
}

}  // namespace

Status::Copy ReportOf(const state::Copy& copy, WallTime now) {
  Status::Copy report{.id = copy.id,
                      .from = copy.from_hostname,
                      .to = copy.to_hostname,
                      .step = std::string(Name(copy.step)),
                      .result = std::string(Name(copy.outcome)),
                      .problem = ProblemOf(copy),
                      .notes = copy.notes,
                      .bytes = copy.bytes,
                      .bytes_done = copy.bytes,
                      .files = copy.files,
                      .first_pass = copy.first_pass,
                      .expected_pause = copy.expected_pause,
                      .pause = copy.pause,
                      .age = now - copy.began};
  for (const auto& service : copy.services) report.services.push_back(service.name);
  for (const auto& place : copy.places) report.volumes.push_back(place.name);
  for (const auto& service : copy.services) {
    if (!service.names_host || !copy.arrived) continue;
    report.notes.push_back(fmt::format(
        "in the stack file of {}, change the constraint that names {} to `node.hostname == {}`",
        service.name, copy.from_hostname, copy.to_hostname));
  }
  return report;
}

std::vector<Event> EventsBetween(const state::Copies& before, const state::Copies& after,
                                 WallTime now) {
  std::vector<Event> events;
  for (const auto& copy : after.copies) {
    const auto* was = before.Find(copy.id);
    const bool begun = copy.step == state::Copy::Step::kCopying;
    if (was == nullptr || was->step == copy.step || (copy.Open() && !begun)) continue;
    events.push_back({.kind = begun ? Event::Kind::kCopyStarted : Event::Kind::kCopyEnded,
                      .service = copy.services.front().name,
                      .result = Name(copy.outcome),
                      .took = begun ? std::nullopt : std::optional(now - copy.began),
                      .details = {{"from", copy.from_hostname},
                                  {"to", copy.to_hostname},
                                  {"bytes", copy.bytes},
                                  {"what", SentenceOf(copy)}},
                      .subject = "copy/" + copy.id,
                      .needs_person = !begun && copy.outcome != CopyOutcome::kMoved &&
                                      !(copy.cancelled && copy.outcome == CopyOutcome::kFailed)});
  }
  return events;
}

}  // namespace swarmctl::reconcilers
