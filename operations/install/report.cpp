#include "operations/install/report.hpp"

#include <cstdio>

#include "base/text.hpp"
#include "operations/install/installed.hpp"
#include "stack/plan/output.hpp"

namespace swarmctl::operations::install {

void Report::Say(std::string_view line) const { SayText(Printable(line) + "\n"); }

void Report::Warn(const std::string& message) {
  console_.Complain("warning: " + message);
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

stack::Run Report::StartRun(clients::BlockingEngine& engine, Duration timeout) {
  return {.engine = engine,
          .stack = std::string(kStack),
          .deadline = engine.Now() + timeout,
          .progress = [this](const std::string& line) { Say(line); },
          .warn = [this](const std::string& message) { Warn(message); }};
}

json::object Report::Finish(const Result<void>& outcome) const {
  json::array errors;
  if (!outcome) {
    const auto message = outcome.error().message;
    for (const auto line : Split(message, '\n')) {
      console_.Complain(line);
      errors.emplace_back(line);
    }
  }
  return {{"changes", changes_}, {"warnings", warnings_}, {"errors", errors}};
}

}  // namespace swarmctl::operations::install
