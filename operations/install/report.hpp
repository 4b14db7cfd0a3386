#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stack/apply/run.hpp"

namespace swarmctl::cmd::install {

// What a run tells its operator: lines as it goes, or with --json one object at its end.
class Report {
 public:
  explicit Report(bool as_json) : as_json_(as_json) {}

  // One line, or with SayText several that are printable already.
  void Say(std::string_view line) const;
  void SayText(std::string_view text) const;
  void Warn(const std::string& message);

  // Records what was changed, or in a dry run what would be.
  void Changed(std::string_view action, std::string_view kind, std::string_view name,
               std::string_view node = {});
  void Changed(const std::vector<stack::Step>& steps);
  bool HasChanges() const { return !changes_.empty(); }

  // For the stack's code, which then reports through this object.
  stack::Run StartRun(stack::BlockingEngine& engine, Duration timeout);

  // Prints the errors, and the JSON.
  void Finish(const Result<void>& outcome) const;

 private:
  bool as_json_;
  json::array changes_;
  json::array warnings_;
};

}  // namespace swarmctl::cmd::install
