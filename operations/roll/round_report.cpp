#include "operations/roll/round_report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "planning/model/timing.hpp"
#include "planning/round/readiness.hpp"

namespace swarmctl::cmd {
namespace {

using EntryStep = state::RoundNode::Step;

// A shorter one hardly changes how long a round takes.
constexpr Duration kLongSoak = std::chrono::minutes(1);

// Each is a service that will be interrupted, or with `certain` false may be.
void AddInterruptions(const state::Store& store, const planning::Batch& batch, bool force,
                      json::array& interruptions) {
  for (const auto& risk : batch.drain.plan.skipped) {
    const bool job = risk.reason == planning::SkipReason::kJob;
    if (job && !force) continue;
    std::set<std::string> from;
    bool certain = false;
    for (const auto& move : batch.drain.plan.moves) {
      if (store.NameOf(move.service) != risk.service) continue;
      from.insert(store.HostnameOf(move.from));
      certain = certain || move.stop_first;
    }
    if (from.empty()) from.insert(batch.nodes.front().hostname);
    const bool kept = risk.reason == planning::SkipReason::kKept;
    interruptions.push_back(
        json::object{{"service", risk.service},
                     {"node", fmt::to_string(fmt::join(from, ", "))},
                     {"certain", certain},
                     {"reason", Name(risk.reason)},
                     {"advice", kept  ? "it waits for its node, with its data"
                                : job ? "a forced round does not wait for it to finish"
                                      : risk.advice}});
  }
}

json::array RoundNotes(const state::Store& store, const planning::RoundPlan& plan, bool force) {
  std::set<std::string> unchecked;
  std::set<std::string> soaking;
  std::set<std::string> jobs;
  std::set<std::string> global;
  for (const auto& batch : plan.batches) {
    for (const auto& move : batch.drain.plan.moves) {
      const auto& service = store.Find(move.service)->service;
      if (!move.stop_first && !service.lifecycle.health_check) unchecked.insert(service.name);
      if (const auto soak = planning::SoakTime(service); !move.stop_first && soak >= kLongSoak)
        soaking.insert(fmt::format("{} ({})", service.name, FormatDuration(soak)));
    }
    for (const auto& entry : batch.nodes) {
      for (const auto* workload : store.WorkloadsOn(entry.id)) {
        if (workload->service.mode == state::Mode::kGlobal) global.insert(workload->service.name);
        if (workload->service.mode == state::Mode::kJob && !force)
          jobs.insert(workload->service.name);
      }
    }
  }
  json::array notes;
  if (!global.empty())
    notes.emplace_back(
        fmt::format("a global service's task stops with its node: {}", fmt::join(global, ", ")));
  if (!jobs.empty())
    notes.emplace_back(fmt::format("a node waits for its jobs to finish, up to --timeout: {}",
                                   fmt::join(jobs, ", ")));
  if (!soaking.empty())
    notes.emplace_back(
        fmt::format("each move waits out its service's soak: {}", fmt::join(soaking, ", ")));
  if (!unchecked.empty()) {
    notes.emplace_back(
        fmt::format("no health check in the spec of {}: unless the image has one, requests to a "
                    "new task fail until it listens",
                    fmt::join(unchecked, ", ")));
  }
  return notes;
}

std::string FailureOf(const state::Round& round) {
  if (!round.stopped.empty() || round.cancelled) return round.stopped;
  if (round.Open()) return "the round has not ended";
  const JsonView pass(round.pass);
  if (pass["succeeded"].Flag()) return "";
  return fmt::format(
      "every node is done, but the last pass ended as {}, with {} failed; try swarmctl rebalance",
      pass["exit_reason"].Text(), pass["failed"].Integer());
}

}  // namespace

json::object RoundPlanJson(const state::Store& store, const state::Round& round,
                           const planning::RoundPlan& plan) {
  json::array order;
  json::array interruptions;
  json::array refusals;
  json::array left_out;
  auto restarts = std::ssize(plan.last_pass.moves);
  for (std::size_t i = 0; i < plan.batches.size(); ++i) {
    const auto& batch = plan.batches[i];
    for (const auto& entry : batch.nodes) {
      const auto& node = *store.Find(entry.id);
      order.push_back(json::object{{"step", i + 1},
                                   {"id", entry.id.text},
                                   {"hostname", node.hostname},
                                   {"role", node.leader ? "leader" : Name(node.role)},
                                   {"restarts", std::ranges::count(batch.drain.plan.moves, entry.id,
                                                                   &planning::Move::from)}});
    }
    restarts += std::ssize(batch.drain.plan.moves);
    AddInterruptions(store, batch, round.force, interruptions);
    for (const auto& obstacle : batch.obstacles) refusals.emplace_back(obstacle);
  }
  for (const auto& entry : round.nodes) {
    if (std::ranges::any_of(order, [&](const json::value& one) {
          return JsonView(one)["id"].Text() == entry.id.text;
        }))
      continue;
    const auto* why =
        entry.step == EntryStep::kDone ? "it is done" : "its command has been started";
    left_out.push_back(
        json::object{{"hostname", entry.hostname},
                     {"reason", !entry.note.empty()               ? entry.note
                                : store.Find(entry.id) == nullptr ? "it has been removed"
                                                                  : why}});
  }
  return {{"order", std::move(order)},
          {"left_out", std::move(left_out)},
          {"restarts", restarts},
          {"last_pass_restarts", plan.last_pass.moves.size()},
          {"interruptions", std::move(interruptions)},
          {"refusals", std::move(refusals)},
          {"notes", RoundNotes(store, plan, round.force)}};
}

json::object RoundResultJson(const state::Round& round, const state::Store* nodes) {
  json::array entries;
  for (const auto& entry : round.nodes) {
    entries.push_back(
        json::object{{"id", entry.id.text},
                     {"hostname", entry.hostname},
                     {"step", Name(entry.step)},
                     {"restarted", entry.restart != state::RoundNode::Restart::kNotSeen},
                     {"exit_code", entry.exit_code ? json::value(*entry.exit_code) : nullptr},
                     {"note", entry.note},
                     {"state", nodes != nullptr ? planning::DescribeNode(*nodes, entry)
                                                : "the nodes cannot be listed"}});
  }
  const auto failure = FailureOf(round);
  return {{"status", round.cancelled   ? "cancelled"
                     : failure.empty() ? "completed"
                     : round.Open()    ? "stopped"
                                       : "failed"},
          {"error", failure},
          {"nodes", std::move(entries)},
          {"warnings", json::array(round.warnings.begin(), round.warnings.end())},
          {"pass", round.pass.empty() ? json::value() : round.pass}};
}

}  // namespace swarmctl::cmd
