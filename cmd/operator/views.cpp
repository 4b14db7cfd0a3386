#include "cmd/operator/views.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "cmd/operator/drain_request.hpp"
#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

Cell SecondsCell(JsonView seconds) { return {fmt::format("{:.1f}s", seconds.Number())}; }

Cell TasksCell(JsonView tasks, double most) {
  return {fmt::format("{} {}", Bar(tasks.Number(), most), tasks.Integer()), Colour::kCyan};
}

Cell MemoryCell(JsonView percent) {
  if (!percent) return {""};
  const double used = percent.Number();
  const auto colour = used >= 90 ? Colour::kRed : used >= 75 ? Colour::kYellow : Colour::kGreen;
  return {fmt::format("{} {:.0f}%", Bar(used, 100), used), colour};
}

double Largest(JsonView items, std::string_view field) {
  double largest = 0;
  for (const auto item : items.Items()) largest = std::max(largest, item[field].Number());
  return largest;
}

std::string SkippedTable(const Style& style, JsonView skipped, std::string_view heading) {
  return TableOf(style, skipped, {heading, "REASON", "ADVICE"}, [](JsonView skip) {
    return Row{TextCell(skip["service"]), TextCell(skip["reason"], Colour::kYellow),
               TextCell(skip["advice"])};
  });
}

bool IsBlocked(JsonView pass) { return pass["exit_reason"].Text() == "blocked"; }

Colour OutcomeColour(JsonView pass) {
  if (!pass["succeeded"].Flag()) return Colour::kRed;
  return IsBlocked(pass) ? Colour::kYellow : Colour::kGreen;
}

std::string LeaderText(const Style& style, JsonView status) {
  const auto name = status["leader_hostname"].Text();
  if (name.empty()) return style.Paint("unknown", Colour::kRed);
  if (status["published"]) return style.Paint(name, Colour::kBold);
  return style.Paint(name, Colour::kBold) +
         (status["leader"].Flag() ? " (this manager)" : " (ask there to see the cluster)");
}

// For a status that was read from Swarm.
std::string FreshnessText(const Style& style, JsonView status) {
  if (!status["published"]) return "";
  const auto controller = status["controller"];
  const auto colour = !controller["healthy"]         ? Colour::kYellow
                      : controller["healthy"].Flag() ? Colour::kGreen
                                                     : Colour::kRed;
  return fmt::format(
      "Health  {}\nAge     {} since {}\n", style.Paint(controller["detail"].Text(), colour),
      AgeText(status),
      colour == Colour::kRed ? "its last word, so the rest may be out of date" : "the last change");
}

// To the second.
std::string ShortTime(JsonView time) {
  return fmt::format("{}Z", time.Text().substr(0, time.Text().find('.')));
}

std::string StatusSummary(const Style& style, JsonView status) {
  auto text = fmt::format("Leader  {}\nState   {}\n", LeaderText(style, status),
                          Printable(status["state"].Text()));
  text += FreshnessText(style, status);
  std::vector<std::string> depths;
  for (const auto& queue : status["queue_depths"].Object()) {
    depths.push_back(
        fmt::format("{} {}", Printable(queue.key()), JsonView(queue.value()).Integer()));
  }
  if (!depths.empty()) text += fmt::format("Queues  {}\n", fmt::join(depths, ", "));
  return text + Remarks(style, "Note:", status["notes"]);
}

std::string NodeTable(const Style& style, JsonView nodes) {
  const auto row = [most = Largest(nodes, "tasks")](JsonView node) {
    const auto expect = [&](std::string_view field, std::string_view usual, Colour otherwise) {
      return TextCell(node[field], node[field].Text() == usual ? Colour::kPlain : otherwise);
    };
    return Row{TextCell(node["hostname"]),
               TextCell(node["role"]),
               expect("state", "ready", Colour::kRed),
               expect("availability", "active", Colour::kYellow),
               TasksCell(node["tasks"], most),
               MemoryCell(node["memory_percent"])};
  };
  return TableOf(style, nodes, {"NODE", "ROLE", "STATE", "AVAILABILITY", "TASKS", "MEMORY"}, row);
}

Row MoveInFlightRow(JsonView move) {
  return {TextCell(move["service"]), TextCell(move["from"]), TextCell(move["to"]),
          TextCell(move["step"]), SecondsCell(move["age_seconds"])};
}

// "the rollout of web and the job backup", or empty.
std::string AwaitedBy(JsonView drain) {
  std::vector<std::string> parts;
  if (const auto names = drain["rollouts"].Strings(); !names.empty())
    parts.push_back(fmt::format("the rollout of {}", fmt::join(names, ", ")));
  if (const auto names = drain["jobs"].Strings(); !names.empty())
    parts.push_back(fmt::format("the job {}", fmt::join(names, ", ")));
  return fmt::to_string(fmt::join(parts, " and "));
}

Row DrainInFlightRow(JsonView drain) {
  return {TextCell(drain["hostname"]), TextCell(drain["step"]), NumberCell(drain["tasks_left"]),
          SecondsCell(drain["age_seconds"]), Cell(AwaitedBy(drain), Colour::kYellow)};
}

Row FinishedDrainRow(JsonView drain) {
  const auto result = drain["status"].Text();
  return {TextCell(drain["hostname"]), Cell(ShortTime(drain["time"])),
          SecondsCell(drain["seconds"]), NumberCell(drain["moved"]),
          Cell(result, result == "drained"     ? Colour::kGreen
                       : result == "cancelled" ? Colour::kYellow
                                               : Colour::kRed)};
}

Row PassRow(JsonView pass) {
  const bool running = pass["exit_reason"].Text().empty();
  return {NumberCell(pass["number"]),
          TextCell(pass["trigger"]),
          Cell(ShortTime(pass["started"])),
          SecondsCell(pass["duration_seconds"]),
          NumberCell(pass["moved"]),
          NumberCell(pass["failed"]),
          running ? Cell("running") : TextCell(pass["exit_reason"], OutcomeColour(pass))};
}

bool FitsNowhere(JsonView move) { return move["to"].Text().empty() && !move["kept"].Flag(); }

Row PlannedMoveRow(JsonView move) {
  const bool tied = move["candidates"].Array().size() > 1;
  return {TextCell(move["service"]), TextCell(move["from"]),
          move["kept"].Flag() ? Cell("stays, with its data", Colour::kYellow)
          : FitsNowhere(move) ? Cell("nowhere", Colour::kRed)
                              : Cell(move["to"].String() + (tied ? " (or a tie)" : "")),
          Cell(move["interrupts"].Flag() ? "yes" : "", Colour::kRed), TextCell(move["reason"])};
}

std::string PlanSummary(JsonView plan) {
  const auto all = plan["moves"].Items();
  if (all.empty()) return "Nothing to move.\n";
  const auto stops =
      std::ranges::count_if(all, [](auto move) { return move["interrupts"].Flag(); });
  const auto at_risk = plan["safe"] ? std::ssize(plan["skipped"].Array()) : 0;
  auto outlook = stops > 0     ? Counted(stops, "interruption")
                 : at_risk > 0 ? Counted(at_risk, "service") + " at risk"
                               : "no interruption";
  if (stops + at_risk == 0) {
    const bool unchecked = !plan["no_health_check"].Array().empty();
    if (unchecked) outlook += " if each new task serves as soon as it starts";
    if (!plan["proxy_retries"].Array().empty())
      outlook += fmt::format(" {} Traefik retries in time", unchecked ? "and" : "if");
  }
  if (const auto unplaced = std::ranges::count_if(all, FitsNowhere); unplaced > 0) {
    outlook += fmt::format(", {} with nowhere to run", Counted(unplaced, "task"));
  }
  return fmt::format("{}, {}.\n", Counted(std::ssize(all), "move"), outlook);
}

std::string UndecidedText(JsonView plan) {
  if (DataInPlan(plan).undecided.empty()) return "";
  return "The drain needs --local-data keep or move, or asks on a terminal. This plan is for "
         "keep.\n";
}

std::string Verdict(const Style& style, JsonView safe) {
  if (!safe) return "";
  return (safe.Flag() ? style.Paint("Safe to drain.", Colour::kGreen)
                      : style.Paint("Not safe to drain.", Colour::kRed)) +
         "\n";
}

}  // namespace

std::string PlanText(const Style& style, JsonView plan) {
  const bool of_drain = static_cast<bool>(plan["safe"]);
  const auto most = std::max(Largest(plan["nodes"], "before"), Largest(plan["nodes"], "after"));
  const auto node_row = [most](JsonView node) {
    return Row{TextCell(node["hostname"]), TasksCell(node["before"], most),
               TasksCell(node["after"], most), MemoryCell(node["memory_before"]),
               MemoryCell(node["memory_after"])};
  };
  return Paragraphs(
      {TableOf(style, plan["nodes"],
               {"NODE", "TASKS BEFORE", "TASKS AFTER", "MEMORY BEFORE", "MEMORY AFTER"}, node_row),
       TableOf(style, plan["moves"], {"MOVE", "FROM", "TO", "INTERRUPTS", "REASON"},
               PlannedMoveRow),
       // A drain leaves nothing alone: these are the services that it cannot move cleanly.
       SkippedTable(style, plan["skipped"], of_drain ? "AT RISK" : "SKIPPED"),
       Remarks(style, "Note:", plan["notes"]) + Remarks(style, "Refused:", plan["refusals"]) +
           UndecidedText(plan) + PlanSummary(plan) + Verdict(style, plan["safe"])});
}

std::string StatusText(const Style& style, JsonView status) {
  return Paragraphs(
      {StatusSummary(style, status), NodeTable(style, status["nodes"]),
       TableOf(style, status["moves"], {"MOVING", "FROM", "TO", "STEP", "FOR"}, MoveInFlightRow),
       TableOf(style, status["drains"], {"DRAINING", "STEP", "TASKS LEFT", "FOR", "WAITS FOR"},
               DrainInFlightRow),
       TableOf(style, status["kept"], {"KEPT", "ON", "WITH"},
               [](JsonView kept) {
                 return Row{TextCell(kept["service"]), TextCell(kept["nodes"]),
                            TextCell(kept["data"])};
               }),
       SkippedTable(style, status["skipped"], "SKIPPED"),
       TableOf(style, status["finished_drains"], {"DRAINED", "ENDED", "TOOK", "MOVED", "RESULT"},
               FinishedDrainRow),
       TableOf(style, status["passes"],
               {"PASS", "TRIGGER", "STARTED", "TOOK", "MOVED", "FAILED", "RESULT"}, PassRow)});
}

std::string PassText(const Style& style, JsonView pass) {
  return Remarks(style, "Warning:", pass["warnings"]) +
         fmt::format("Pass {} ended after {}: {} ({} moved, {} failed)\n", pass["number"].Integer(),
                     SecondsCell(pass["duration_seconds"]).text,
                     style.Paint(pass["exit_reason"].Text(), OutcomeColour(pass)),
                     pass["moved"].Integer(), pass["failed"].Integer());
}

std::string BlockedText(const Style& style, JsonView pass, JsonView status) {
  return IsBlocked(pass) ? SkippedTable(style, status["skipped"], "SKIPPED") : "";
}

std::string OpenMovesText(const Style& style, JsonView status) {
  json::array texts;
  for (const auto move : status["moves"].Items()) {
    texts.emplace_back(fmt::format("the move of {} is still open ({}); see swarmctl status",
                                   move["service"].Text(), move["step"].Text()));
  }
  const json::value remarks(std::move(texts));
  return Remarks(style, "Note:", JsonView(remarks));
}

std::string DrainText(const Style& style, JsonView report) {
  const auto status = report["status"].Text();
  const auto remaining_row = [](JsonView left) {
    return Row{TextCell(left["service"]), TextCell(left["reason"])};
  };
  return Remarks(style, "Warning:", report["warnings"]) +
         TableOf(
             style, report["kept"], {"KEPT", "WITH"},
             [](JsonView kept) { return Row{TextCell(kept["service"]), TextCell(kept["data"])}; }) +
         TableOf(style, report["remaining"], {"REMAINING", "REASON"}, remaining_row) +
         fmt::format("{}: {}, {} moved\n", Printable(report["hostname"].Text()),
                     style.Paint(status, status == "drained" ? Colour::kGreen : Colour::kRed),
                     Counted(report["moved"].Integer(), "task")) +
         (report["put_back"].Flag() ? "The node was put back. Cure what remains and drain again, "
                                      "or use --force to stop it.\n"
                                    : "");
}

std::string AgeText(JsonView status) {
  return FormatDuration(
      std::chrono::seconds(static_cast<std::int64_t>(status["age_seconds"].Number())));
}

std::string EventText(const Style& style, JsonView event) {
  const auto colour = event["severity"].Text() == "warning" ? Colour::kYellow : Colour::kPlain;
  return fmt::format("{}  {}  {}\n", Printable(ShortTime(event["time"])),
                     style.Paint(fmt::format("{:<14}", ValidUtf8(event["type"].Text())), colour),
                     style.Paint(event["message"].Text(), colour));
}

std::vector<std::string> ProgressLines(JsonView status) {
  std::vector<std::string> lines;
  // Between passes the note counts down, which would be a new line each second.
  if (status["state"].Text() == "rebalancing") {
    for (const auto note : status["notes"].Items()) lines.push_back(Printable(note.Text()));
  }
  for (const auto drain : status["drains"].Items()) {
    auto line = fmt::format("{}: {}, {} left", drain["hostname"].Text(), drain["step"].Text(),
                            Counted(drain["tasks_left"].Integer(), "task"));
    if (const auto awaited = AwaitedBy(drain); !awaited.empty()) line += ", waiting for " + awaited;
    lines.push_back(Printable(line));
  }
  for (const auto move : status["moves"].Items()) {
    auto line = move["service"].String();
    for (const std::string_view end : {"from", "to"}) {
      if (!move[end].Text().empty()) line += fmt::format(" {} {}", end, move[end].Text());
    }
    lines.push_back(Printable(line + ": " + move["step"].String()));
  }
  return lines;
}

}  // namespace swarmctl::cmd
