#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stack/revision.hpp"

// A stack's revisions, and every decision about them.
namespace swarmctl::stack {

inline constexpr std::size_t kMostRevisions = 10;

struct History {
  std::vector<Revision> revisions;  // The oldest first.

  const Revision* Find(std::int64_t number) const;
  // The one that the stack is meant to be at: the last, or what that was undone to.
  const Revision* Current() const;
};

History ReadHistory(std::string_view stack, const Cluster& cluster);

// What to store before a plan's first write.
struct Recording {
  std::optional<Revision> found;  // The stack as it is, if no revision has it so.
  // The plan's own. If it has an ID, an earlier run began it.
  std::optional<Revision> revision;
  std::vector<Revision> dropped;  // To make room.
};

// `restores` is the revision that a rollback goes to, or zero.
Recording PlanRecording(std::string_view stack, const Cluster& cluster, const Plan& plan,
                        const PlanOptions& options, std::int64_t restores);

// Why the stack cannot go back to it; empty if it can. The objects in `removed` are taken to be
// gone.
std::string WhyNotRestorable(const Revision& revision, const Cluster& cluster,
                             const std::vector<Step>& removed = {});

// A warning for each revision that can be restored now, and not once these are removed.
std::vector<std::string> WarnOfLostRevisions(std::string_view stack, const Cluster& cluster,
                                             const std::vector<Step>& removed);

// The revision `to`, or else the last good one before the present release.
Result<Revision> ChooseRollback(std::string_view stack, const Cluster& cluster,
                                std::optional<std::int64_t> to);

// The steps that remove all of a stack's revisions.
std::vector<Step> PlanForgetting(std::string_view stack, const Cluster& cluster);

}  // namespace swarmctl::stack
