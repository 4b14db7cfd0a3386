#include "reconcilers/bodies.hpp"

namespace swarmctl::reconcilers {
namespace {

json::object NodeJson(const Status::Node& node) {
  return {{"id", node.id},
          {"hostname", node.hostname},
          {"role", node.role},
          {"availability", node.availability},
          {"state", node.state},
          {"tasks", node.tasks},
          {"memory_percent", node.memory_percent ? json::value(*node.memory_percent) : nullptr}};
}

json::object MoveJson(const Status::Move& move) {
  return {{"service", move.service},
          {"from", move.from},
          {"to", move.to},
          {"step", move.step},
          {"age_seconds", Seconds(move.age)}};
}

json::object DrainJson(const Status::Drain& drain) {
  return {{"node", drain.node},
          {"hostname", drain.hostname},
          {"step", drain.step},
          {"tasks_left", drain.tasks_left},
          {"age_seconds", Seconds(drain.age)},
          {"rollouts", json::array(drain.rollouts.begin(), drain.rollouts.end())},
          {"jobs", json::array(drain.jobs.begin(), drain.jobs.end())}};
}

json::object FinishedDrainJson(const Status::FinishedDrain& drain) {
  return {{"time", FormatTimestamp(drain.time)},
          {"node", drain.node},
          {"hostname", drain.hostname},
          {"status", drain.status},
          {"moved", drain.moved},
          {"seconds", drain.seconds}};
}

json::value RoundJson(const std::optional<Status::Round>& round) {
  if (!round) return nullptr;
  json::object out;
  for (const auto& [hostname, step] : round->under_way) out[hostname] = step;
  return json::object{{"kind", round->turn ? "turn" : "round"},
                      {"done", round->done},
                      {"nodes", round->nodes},
                      {"under_way", std::move(out)},
                      {"stopped", round->stopped},
                      {"waits_for", round->waits_for}};
}

json::object HeldByJson(const Status::HeldBy& held) {
  json::object body{{"rule", held.rule},
                    {"until", held.until ? json::value(FormatTimestamp(*held.until)) : nullptr}};
  if (!held.service.empty()) body["service"] = held.service;
  return body;
}

json::object KeptJson(const Status::Kept& kept) {
  return {{"service", kept.service}, {"data", kept.data}, {"nodes", kept.nodes}};
}

json::object KeptByDrainJson(const planning::Kept& kept) {
  return {{"service", kept.service}, {"data", kept.data}};
}

json::object RemainingJson(const Remaining& remaining) {
  return {{"service", remaining.service}, {"reason", remaining.reason}};
}

}  // namespace

json::object ToJson(const DrainReport& report) {
  json::object body{{"node", report.node},
                    {"hostname", report.hostname},
                    {"status", Name(report.status)},
                    {"moved", report.moved},
                    {"remaining", ToJsonArray(report.remaining, RemainingJson)},
                    {"kept", ToJsonArray(report.kept, KeptByDrainJson)},
                    {"warnings", json::array(report.warnings.begin(), report.warnings.end())}};
  if (report.in_round) body["in_round"] = true;
  if (report.put_back) body["put_back"] = true;
  return body;
}

json::object ToJson(const UndrainReport& report) {
  return {
      {"node", report.node}, {"hostname", report.hostname}, {"availability", report.availability}};
}

json::object ToJson(const TurnReport& report) {
  return {{"node", report.node},
          {"hostname", report.hostname},
          {"status", report.reboot ? "reboot" : "wait"}};
}

json::object ToJson(const Status::Pass& pass) {
  json::object body{{"number", pass.number},
                    {"trigger", pass.trigger},
                    {"started", FormatTimestamp(pass.started)},
                    {"duration_seconds", Seconds(pass.duration)},
                    {"exit_reason", pass.exit_reason},
                    {"succeeded", pass.succeeded},
                    {"moved", pass.moved},
                    {"failed", pass.failed},
                    {"warnings", json::array(pass.warnings.begin(), pass.warnings.end())}};
  if (!pass.error.empty()) body["problem"] = pass.error;
  return body;
}

json::object ToJson(const Status::Skip& skip) {
  return {{"service", skip.service}, {"reason", skip.reason}, {"advice", skip.advice}};
}

json::object ToJson(const Preview& preview) {
  const auto move_json = [](const Preview::Move& move) {
    return json::object{
        {"service", move.service},
        {"from", move.from},
        {"to", move.to},
        {"reason", move.reason},
        {"interrupts", move.interrupts},
        {"kept", move.kept},
        {"candidates", json::array(move.candidates.begin(), move.candidates.end())}};
  };
  const auto node_json = [](const Preview::Node& node) {
    json::object object{
        {"hostname", node.hostname}, {"before", node.before}, {"after", node.after}};
    if (node.memory_before) object["memory_before"] = *node.memory_before;
    if (node.memory_after) object["memory_after"] = *node.memory_after;
    return object;
  };
  const auto data_json = [](const Preview::LocalData& one) {
    json::object object{
        {"service", one.service}, {"data", one.data}, {"kept", one.kept}, {"decided", one.decided}};
    if (one.anonymous) object["anonymous"] = true;
    return object;
  };
  const auto skip_json = [](const auto& skip) { return ToJson(skip); };
  json::object plan{
      {"moves", ToJsonArray(preview.moves, move_json)},
      {"skipped", ToJsonArray(preview.skipped, skip_json)},
      {"nodes", ToJsonArray(preview.nodes, node_json)},
      {"local_data", ToJsonArray(preview.local_data, data_json)},
      {"no_health_check", json::array(preview.unchecked.begin(), preview.unchecked.end())},
      {"proxy_retries", json::array(preview.retried.begin(), preview.retried.end())},
      {"notes", json::array(preview.notes.begin(), preview.notes.end())}};
  if (preview.safe) plan["safe"] = *preview.safe;
  if (preview.safe)
    plan["refusals"] = json::array(preview.refusals.begin(), preview.refusals.end());
  if (!preview.safe) plan["held_by"] = ToJsonArray(preview.held_by, HeldByJson);
  return plan;
}

json::object ToJson(const Status& status) {
  return {{"leader", status.leader},
          {"leader_hostname", status.leader_hostname},
          {"state", status.state},
          {"nodes", ToJsonArray(status.nodes, NodeJson)},
          {"queue_depths", json::object(status.queue_depths.begin(), status.queue_depths.end())},
          {"moves", ToJsonArray(status.moves, MoveJson)},
          {"drains", ToJsonArray(status.drains, DrainJson)},
          {"finished_drains", ToJsonArray(status.finished_drains, FinishedDrainJson)},
          {"kept", ToJsonArray(status.kept, KeptJson)},
          {"round", RoundJson(status.round)},
          {"held_by", ToJsonArray(status.held_by, HeldByJson)},
          {"skipped", ToJsonArray(status.skipped, [](const auto& skip) { return ToJson(skip); })},
          {"passes", ToJsonArray(status.passes, [](const auto& pass) { return ToJson(pass); })},
          {"notes", json::array(status.notes.begin(), status.notes.end())}};
}

}  // namespace swarmctl::reconcilers
