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

// What a drain's plan says of local data, with a line for each service.
struct DataInPlan {
  explicit DataInPlan(JsonView plan);

  std::vector<std::string> undecided;    // It could wait or move, and nobody has said which.
  std::vector<std::string> left_behind;  // Someone has said that it moves.
};

// Why a drain that cannot ask does not begin.
Error UndecidedError(const DataInPlan& data);

// Asks until it gets an answer. Nothing means cancel, which the end of the input does too.
std::optional<state::LocalData> AskAboutLocalData(std::istream& answers, std::ostream& questions);

}  // namespace swarmctl::cmd
