#pragma once

#include <optional>
#include <vector>

#include "stack/apply/run.hpp"
#include "stack/revisions/history.hpp"

namespace swarmctl::stack {

inline constexpr std::size_t kMostRevisions = 10;

// What to store before a plan's first write.
struct Recording {
  // The last revision with a new outcome, if nobody watched it and the stack now shows how it went.
  std::optional<Revision> settled;
  std::optional<Revision> found;  // The stack as it is, if no revision has it so.
  // The plan's own. If it has an ID, an earlier run began it.
  std::optional<Revision> revision;
  std::vector<Revision> dropped;           // To make room.
  std::vector<json::object> new_copies;    // Of config data, for those revisions.
  std::vector<std::string> unused_copies;  // Their IDs.
};

Recording PlanRecording(std::string_view stack, const Cluster& cluster, const Plan& plan,
                        const ApplyOptions& options);

}  // namespace swarmctl::stack
