#pragma once

#include <map>
#include <string>

#include "planning/copy/copiers.hpp"
#include "planning/settings.hpp"

// The state machine of one copy. Its state is all in Swarm, so a new leader takes it up at any
// step.
namespace swarmctl::planning {

struct CopyFacts {
  const state::Copies& record;
  const state::Store& store;  // The services of each open copy have just been read.
  const state::Temporaries& temporaries;
  const Settings& settings;
  WallTime now;
  // These count from when this leader first saw it, so a new one waits longer, never less.
  std::map<std::string, Duration> in_step;  // By the ID of a copy.
  std::map<std::string, Duration> stalled;  // Since its receiver last reported progress.
  std::map<state::TaskId, Duration> up_for;
  bool homes_stored = false;  // Swarm has the record of where data is, as the store shows it.
  bool moves_under_way = false;
  bool shutting_down = false;
  // Since a node was last found with other work that could take it, or was first to be opened.
  Duration opening_quiet_for{};
};

struct CopyVerdict {
  state::Copy next;       // The same if there is nothing to record.
  std::string waits_for;  // For operators, if it is more than the step says.
};
CopyVerdict NextCopyState(const state::Copy& copy, const CopyFacts& facts);

// The services are stopped, or about to be, so every moment counts.
bool InPause(const state::Copy& copy);

// The receiver's last word, if it runs and has said one.
std::optional<state::CopyReport> ProgressOf(const state::Copy& copy,
                                            const state::Temporaries& temporaries);
Duration ExpectedPause(const state::Copy& copy, const state::CopyReport& report,
                       const state::Store& store);

// Why a copier will never do its job. Empty if it may yet.
std::string WhyCopierFails(const Copier& copier, const CopyFacts& facts);

// The labels that the node must get, and with an empty optional lose, at the copy's step.
using LabelChanges = std::map<std::string, std::optional<std::string>>;
LabelChanges LabelChangesOf(const state::Copy& copy, const state::Node& node);

}  // namespace swarmctl::planning
