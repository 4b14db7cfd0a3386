#include "state/round.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {
namespace {

constexpr auto kRoundStepNames =
    std::to_array<std::string_view>({"waiting", "emptying", "empty", "running", "returning",
                                     "failed", "restoring", "done", "skipped"});
constexpr auto kRestartNames =
    std::to_array<std::string_view>({"not_seen", "reconnected", "went_down"});
constexpr auto kPhaseNames = std::to_array<std::string_view>({"rolling", "evening", "ended"});

template <class Enum, std::size_t Size>
bool ReadName(JsonView text, const std::array<std::string_view, Size>& names, Enum& value) {
  const auto found = std::ranges::find(names, text.Text());
  if (found != names.end()) value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

json::object EncodeRoundNode(const RoundNode& node) {
  json::object fields{{"id", node.id.text}, {"hostname", node.hostname}, {"step", Name(node.step)}};
  for (const auto& [service, count] : node.awaited)
    ObjectAt(fields, "awaited")[service.text] = count;
  if (node.version != 0) fields["version"] = node.version;
  if (node.led) fields["led"] = true;
  if (node.exit_code) fields["exit_code"] = *node.exit_code;
  if (node.restart != RoundNode::Restart::kNotSeen) fields["restart"] = Name(node.restart);
  if (!node.note.empty()) fields["note"] = node.note;
  return fields;
}

Result<RoundNode> DecodeRoundNode(JsonView fields) {
  RoundNode node{.id = {fields["id"].String()},
                 .hostname = fields["hostname"].String(),
                 .version = fields["version"].Integer(),
                 .led = fields["led"].Flag(),
                 .note = fields["note"].String()};
  if (!ReadName(fields["step"], kRoundStepNames, node.step))
    return Error{"the unknown step " + Quote(fields["step"].Text())};
  ReadName(fields["restart"], kRestartNames, node.restart);
  if (fields["exit_code"]) node.exit_code = static_cast<int>(fields["exit_code"].Integer());
  for (const auto& service : fields["awaited"].Object())
    node.awaited[ServiceId{service.key()}] = JsonView(service.value()).Integer();
  return node;
}

Result<Round> DecodeFields(JsonView fields) {
  const auto settle = ParseDuration(fields["settle"].Text());
  const auto timeout = ParseDuration(fields["timeout"].Text());
  const auto within_a_day = [](const Result<Duration>& span) {
    return span && *span >= Duration() && *span <= std::chrono::hours(24);
  };
  if (!within_a_day(settle) || !within_a_day(timeout)) return Error{"a bad duration"};
  Round round{.turn = fields["turn"].Flag(),
              .began = TimeOf(fields["began"]),
              .selection = fields["selection"].String(),
              .parallel = std::max<std::int64_t>(fields["parallel"].Integer(), 1),
              .settle = *settle,
              .timeout = *timeout,
              .force = fields["force"].Flag(),
              .runner = fields["runner"].String(),
              .runs = fields["runs"].Integer(),
              .asked = fields["asked"].Integer(),
              .cancelled = fields["cancelled"].Flag(),
              .reported = fields["reported"].Flag(),
              .heard = fields["heard"].Integer(),
              .ended = TimeOf(fields["ended"]),
              .stopped = fields["stopped"].String(),
              .waits_for = fields["waits_for"].String(),
              .warnings = fields["warnings"].Strings(),
              .pass = fields["pass"].Object(),
              .rebuilt = fields["rebuilt"].Flag()};
  if (!ReadName(fields["phase"], kPhaseNames, round.phase))
    return Error{"the unknown phase " + Quote(fields["phase"].Text())};
  for (const auto item : fields["nodes"].Items()) {
    auto node = DecodeRoundNode(item);
    if (!node) return node.error();
    round.nodes.push_back(std::move(*node));
  }
  if (round.nodes.empty()) return Error{"no node"};
  for (const auto& turn : fields["turns"].Object())
    round.turns[NodeId{turn.key()}] = TimeOf(JsonView(turn.value()));
  return round;
}

}  // namespace

std::string_view Name(RoundNode::Step step) {
  return kRoundStepNames.at(static_cast<std::size_t>(step));
}

std::string_view Name(RoundNode::Restart restart) {
  return kRestartNames.at(static_cast<std::size_t>(restart));
}

const RoundNode* Round::Find(const NodeId& id) const {
  const auto found = std::ranges::find(nodes, id, &RoundNode::id);
  return found == nodes.end() ? nullptr : &*found;
}

RoundNode* Round::Find(const NodeId& id) {
  const auto found = std::ranges::find(nodes, id, &RoundNode::id);
  return found == nodes.end() ? nullptr : &*found;
}

json::object EncodeRound(const Round& round) {
  json::array nodes;
  for (const auto& node : round.nodes) nodes.emplace_back(EncodeRoundNode(node));
  json::object turns;
  for (const auto& [node, time] : round.turns) turns[node.text] = FormatTimestamp(time);
  json::object fields{{"turn", round.turn},
                      {"began", FormatTimestamp(round.began)},
                      {"selection", round.selection},
                      {"nodes", std::move(nodes)},
                      {"parallel", round.parallel},
                      {"settle", FormatDuration(round.settle)},
                      {"timeout", FormatDuration(round.timeout)},
                      {"force", round.force},
                      {"runner", round.runner},
                      {"runs", round.runs},
                      {"asked", round.asked},
                      {"cancelled", round.cancelled},
                      {"reported", round.reported},
                      {"heard", round.heard},
                      {"phase", kPhaseNames.at(static_cast<std::size_t>(round.phase))},
                      {"ended", FormatTimestamp(round.ended)},
                      {"stopped", round.stopped},
                      {"waits_for", round.waits_for},
                      {"warnings", json::array(round.warnings.begin(), round.warnings.end())},
                      {"pass", round.pass},
                      {"turns", std::move(turns)}};
  if (round.rebuilt) fields["rebuilt"] = true;
  return fields;
}

Result<std::optional<Round>> DecodeRound(const OwnConfig& config) {
  if (!config.Exists()) return std::optional<Round>();
  if (!config.unreadable.empty()) return Error{config.unreadable, ErrorKind::kInvalid};
  auto round = DecodeFields(JsonView(config.record));
  if (round) return std::optional(std::move(*round));
  return Error{fmt::format("the config {} has {}", Quote(config.name), round.error().message),
               ErrorKind::kInvalid};
}

}  // namespace swarmctl::state
