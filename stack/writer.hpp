#pragma once

#include <map>
#include <string>

#include "stack/run.hpp"

namespace swarmctl::stack {

// Creates and updates the objects of one run.
class Writer {
 public:
  explicit Writer(Run& run) : run_(run) {}

  Result<void> Write(const Step& step);

 private:
  Result<json::value> Send(const Step& step);
  void FillInIds(json::value& value) const;

  Run& run_;
  std::map<std::string, std::string> new_ids_;  // By PendingId.
};

}  // namespace swarmctl::stack
