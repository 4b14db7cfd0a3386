#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "planning/drain/options.hpp"

namespace swarmctl::cmd {

// What `swarmctl drain` works out before it asks for a drain.

// "?timeout=25s&local_data=keep", or nothing.
std::string DrainQuery(const planning::DrainOptions& options);

// The services that would start elsewhere without their data.
struct DataLeftBehind {
  std::vector<std::string> lines;  // One for each.
  bool undecided = false;          // For some, neither a label nor the request has asked for that.

  void Add(std::string_view node, JsonView plan);
};

// Asks until it gets an answer. Nothing means cancel, which the end of the input does too.
std::optional<state::LocalData> AskAboutLocalData(std::istream& answers, std::ostream& questions);

}  // namespace swarmctl::cmd
