#include "cmd/roll/round_text.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

std::string ProgressOf(const state::RoundNode& entry, const state::Round& round) {
  using enum state::RoundNode::Step;
  const bool restarted = entry.restart != state::RoundNode::Restart::kNotSeen;
  switch (entry.step) {
    case kEmptying:
      return "moving its tasks away";
    case kEmpty:
      return "empty";
    case kRunning:
      return "running the command";
    case kReturning:
      if (entry.restart == state::RoundNode::Restart::kReconnected) {
        return fmt::format(
            "has reconnected; waiting until it is steady, or up to {} if that was during the "
            "command",
            FormatDuration(round.settle));
      }
      return restarted
                 ? "has gone away; waiting until it is back and steady"
                 : fmt::format("waiting up to {} for it to restart", FormatDuration(round.settle));
    case kRestoring:
      return "back; waiting for its services";
    case kDone:
      return restarted ? "done" : "done, but it was not seen to restart";
    default:
      return "";
  }
}

}  // namespace

std::string RoundPlanText(const Style& style, JsonView plan) {
  const auto all = plan["interruptions"].Items();
  const auto certain =
      std::ranges::count_if(all, [](JsonView one) { return one["certain"].Flag(); });
  auto summary = fmt::format("{}; about {}, {} of them in the last pass; {}",
                             Counted(std::ssize(plan["order"].Array()), "node"),
                             Counted(plan["restarts"].Integer(), "task restart"),
                             plan["last_pass_restarts"].Integer(),
                             certain == 0 ? "no interruption" : Counted(certain, "interruption"));
  if (certain < std::ssize(all))
    summary += fmt::format(", and {} more at risk", std::ssize(all) - certain);
  return Paragraphs(
      {TableOf(style, plan["order"], {"STEP", "NODE", "ROLE", "RESTARTS"},
               [](JsonView node) {
                 return Row{NumberCell(node["step"]), TextCell(node["hostname"]),
                            TextCell(node["role"]), NumberCell(node["restarts"])};
               }),
       TableOf(
           style, plan["left_out"], {"LEFT OUT", "REASON"},
           [](JsonView node) { return Row{TextCell(node["hostname"]), TextCell(node["reason"])}; }),
       TableOf(style, plan["interruptions"], {"SERVICE", "ON", "INTERRUPTED", "REASON", "ADVICE"},
               [](JsonView one) {
                 return Row{TextCell(one["service"]), TextCell(one["node"]),
                            one["certain"].Flag() ? Cell("yes", Colour::kRed)
                                                  : Cell("maybe", Colour::kYellow),
                            TextCell(one["reason"]), TextCell(one["advice"])};
               }),
       Remarks(style, "Note:", plan["notes"]) + summary + ".\n" +
           Remarks(style, "Refused:", plan["refusals"])});
}

std::string RoundResultText(const Style& style, JsonView result) {
  const auto status = result["status"].Text();
  std::vector<Row> rows;
  std::int64_t done = 0;
  std::int64_t restarted = 0;
  for (const auto node : result["nodes"].Items()) {
    const bool finished = node["step"].Text() == "done";
    done += finished ? 1 : 0;
    restarted += finished && node["restarted"].Flag() ? 1 : 0;
    if (!finished)
      rows.push_back({TextCell(node["hostname"]), TextCell(node["step"], Colour::kYellow),
                      TextCell(node["state"])});
  }
  const auto pass = result["pass"];
  return Paragraphs(
      {Table(style, {"NOT DONE", "STEP", "STATE"}, rows),
       Remarks(style, "Warning:", pass["warnings"]) +
           fmt::format("Round {}: {} of {} done, {} seen to restart{}\n",
                       style.Paint(status, status == "completed" ? Colour::kGreen : Colour::kRed),
                       done, Counted(std::ssize(result["nodes"].Array()), "node"), restarted,
                       pass ? fmt::format("; the last pass moved {} ({})", pass["moved"].Integer(),
                                          Printable(pass["exit_reason"].Text()))
                            : "")});
}

std::vector<std::string> RoundProgress(const state::Round& round) {
  std::vector<std::string> lines;
  lines.reserve(round.warnings.size());
  for (const auto& warning : round.warnings) lines.push_back(Printable("Warning: " + warning));
  for (const auto& entry : round.nodes) {
    if (const auto text = ProgressOf(entry, round); !text.empty())
      lines.push_back(Printable(entry.hostname + ": " + text));
  }
  if (!round.waits_for.empty()) lines.push_back(Printable("waiting, because " + round.waits_for));
  if (round.phase == state::Round::Phase::kEvening) lines.emplace_back("evening out the cluster");
  return lines;
}

}  // namespace swarmctl::cmd
