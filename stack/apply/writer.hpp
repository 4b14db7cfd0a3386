#pragma once

#include <map>
#include <optional>
#include <string>

#include "stack/apply/run.hpp"

namespace swarmctl::stack {

// Creates and updates the objects of one run.
class Writer {
 public:
  Writer(Run& run, bool detach) : run_(run), detach_(detach) {}

  // A write that got no answer, and so may or may not have been made.
  struct Unanswered {
    Step step;
    json::object sent;
    Cluster before;
  };

  // `cluster` is the one that the step was planned on.
  Result<void> Write(const Step& step, const Cluster& cluster);
  // Gives such a write to the object of this newer step, if `cluster` shows that it was made.
  std::optional<Unanswered> FindWritten(const Step& step, const Cluster& cluster);
  // The write that the step's precautions put before the step's own.
  Result<void> WriteFirst(const Step& step);

 private:
  void Report(const Step& step);
  Result<json::value> SendPatiently(const Step& step);
  Result<json::value> Send(const Step& step);
  json::object WithPrecautions(const Step& step, json::object spec, state::MoveRecord record,
                               bool watched);
  void FillInIds(json::value& value) const;

  Run& run_;
  bool detach_;
  std::map<std::string, std::string> new_ids_;  // By PendingId.
  std::map<std::pair<Kind, std::string>, Unanswered> unanswered_;
};

}  // namespace swarmctl::stack
