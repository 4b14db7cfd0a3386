#pragma once

#include <variant>

#include "operations/leader/leader.hpp"

// `swarmctl move` and `swarmctl data prune`.
namespace swarmctl::operations {

struct MoveCommand {
  state::Request request{.command = state::Request::Command::kMove};
  bool yes = false;
  bool dry_run = false;
};

struct MovePlan {
  std::vector<std::string> consequences;  // Empty for a service that needs no copy.
};
BOOST_DESCRIBE_STRUCT(MovePlan, (), (consequences))

// A service with no local data moves in a pass of its own.
using MoveAnswer = std::variant<MovePlan, reconcilers::Status::Pass, reconcilers::CopyAnswer>;
Result<MoveAnswer> Move(BlockingEngine& engine, MoveCommand command, Console& console,
                        const Progress& progress);

Result<reconcilers::CopyAnswer> CancelCopy(BlockingEngine& engine, const std::string& service,
                                           Console& console);

// What copies have left on the nodes that their services no longer run on.
struct OldCopyReport {
  std::string id;
  std::string node;
  std::vector<std::string> volumes;
  std::int64_t bytes = 0;
  WallTime since;
  std::string folder;   // In each of those volumes.
  std::string pending;  // What has yet to be done with it, if anything.
};
BOOST_DESCRIBE_STRUCT(OldCopyReport, (), (id, node, volumes, bytes, since, folder, pending))
Result<std::vector<OldCopyReport>> ReadOldCopies(BlockingEngine& engine);

struct PruneReport {
  std::vector<OldCopyReport> deleted;
  std::vector<std::string> warnings;  // For each that was not.
};
BOOST_DESCRIBE_STRUCT(PruneReport, (), (deleted, warnings))
// `agrees` is shown the list first.
Result<PruneReport> Prune(BlockingEngine& engine, Console& console,
                          const std::function<bool(const std::vector<OldCopyReport>&)>& agrees);

}  // namespace swarmctl::operations
