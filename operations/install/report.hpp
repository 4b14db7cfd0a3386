#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "operations/console.hpp"
#include "stack/apply/run.hpp"

namespace swarmctl::operations::install {

// What a run tells its operator: lines as it goes, or with --json one object at its end.
class Report {
 public:
  explicit Report(Console& console) : console_(console) {}

  // One line, or with SayText several that are printable already.
  void Say(std::string_view line) const;
  void SayText(std::string_view text) const { console_.Say(text); }
  bool Confirm(std::string_view consequences, std::string_view question) const {
    return console_.Confirm(consequences, question);
  }
  void Warn(const std::string& message);

  // Records what was changed, or in a dry run what would be.
  void Changed(std::string_view action, std::string_view kind, std::string_view name,
               std::string_view node = {});
  void Changed(const std::vector<stack::Step>& steps);
  bool HasChanges() const { return !changes_.empty(); }

  // For the stack's code, which then reports through this object.
  stack::Run StartRun(clients::BlockingEngine& engine, Duration timeout);

  // Tells of the errors, and gives what --json prints.
  json::object Finish(const Result<void>& outcome) const;

 private:
  Console& console_;
  json::array changes_;
  json::array warnings_;
};

}  // namespace swarmctl::operations::install
