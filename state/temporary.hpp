#pragma once

#include <optional>
#include <string>

#include "state/copy_job.hpp"
#include "state/task.hpp"

// Temporary services run our own image on a chosen node, for the length of a move. The store leaves
// them out, so they are never load, drift or a finding.
namespace swarmctl::state {

inline constexpr std::string_view kTemporaryPrefix = "swarmctl-copy-";

// For the spec of a service, a network or a secret. One of a stack is never ours, whatever it says.
bool IsTemporary(JsonView spec);

struct Temporary {
  ServiceId id;
  Tasks tasks;
  std::optional<CopyReport> report;  // The last word of the task that runs.
};

// What Swarm has of ours at one moment.
struct Temporaries {
  std::map<std::string, Temporary> services;    // By name.
  Tasks of_removed;                             // These may not have stopped yet.
  std::map<std::string, std::string> networks;  // The ID of each, by name.
  std::map<std::string, std::string> secrets;
};

}  // namespace swarmctl::state
