#include "operations/install/report.hpp"

#include <csignal>
#include <cstdio>

#include <iostream>
#include "base/text.hpp"
#include "cmd/terminal.hpp"
#include "operations/install/installed.hpp"
#include "stack/plan/output.hpp"

namespace swarmctl::cmd::install {

void Report::Say(std::string_view line) const { SayText(Printable(line) + "\n"); }

// A reader that has gone away is no reason to leave the work half done, so errors are ignored.
void Report::SayText(std::string_view text) const {
  if (!as_json_) std::cout << text << std::flush;
}

void Report::Warn(const std::string& message) {
  Complain("warning: " + message);
  warnings_.emplace_back(message);
}

void Report::Changed(std::string_view action, std::string_view kind, std::string_view name,
                     std::string_view node) {
  json::object change{{"action", action}, {"kind", kind}, {"name", name}};
  if (!node.empty()) change["node"] = node;
  changes_.push_back(std::move(change));
}

void Report::Changed(const std::vector<stack::Step>& steps) {
  for (auto& step : StepsAsJson(steps)) changes_.push_back(std::move(step));
}

stack::Run Report::StartRun(stack::BlockingEngine& engine, Duration timeout) {
  std::signal(SIGPIPE, SIG_IGN);
  return {.engine = engine,
          .stack = std::string(kStack),
          .deadline = engine.Now() + timeout,
          .progress = [this](const std::string& line) { Say(line); },
          .warn = [this](const std::string& message) { Warn(message); }};
}

void Report::Finish(const Result<void>& outcome) const {
  json::array errors;
  if (!outcome) {
    const auto message = outcome.error().message;
    for (const auto line : Split(message, '\n')) {
      Complain(line);
      errors.emplace_back(line);
    }
  }
  if (!as_json_) return;
  PrintJson(json::object{{"changes", changes_}, {"warnings", warnings_}, {"errors", errors}});
}

}  // namespace swarmctl::cmd::install
