#pragma once

#include <map>
#include <string>

#include "stack/apply/run.hpp"

namespace swarmctl::stack {

// Creates and updates the objects of one run.
class Writer {
 public:
  Writer(Run& run, bool detach) : run_(run), detach_(detach) {}

  Result<void> Write(const Step& step);
  // The write that the step's precautions put before the step's own.
  Result<void> WriteFirst(const Step& step);

 private:
  Result<json::value> SendPatiently(const Step& step);
  Result<json::value> Send(const Step& step);
  json::object WithPrecautions(const Step& step, json::object spec, state::MoveRecord record,
                               bool watched);
  void FillInIds(json::value& value) const;

  Run& run_;
  bool detach_;
  std::map<std::string, std::string> new_ids_;  // By PendingId.
};

}  // namespace swarmctl::stack
