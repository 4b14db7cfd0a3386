#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "planning/model/rollout_fit.hpp"
#include "stack/live/reading.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

inline constexpr int kMostTries = 5;

// The Engine has not refused the request for what it asks, so another try may go better. If it was
// a write, it may even have been made.
inline bool MayPass(const Error& error) {
  return error.kind != ErrorKind::kInvalid && error.kind != ErrorKind::kNotFound &&
         !clients::LostRace(error);
}

// One command's work on one stack.
struct Run {
  BlockingEngine& engine;
  std::string stack;
  Time deadline;  // For all of its waiting.
  std::function<void(const std::string&)> progress;
  std::function<void(const std::string&)> warn;
  std::vector<Step> done;                // The writes that it has made.
  std::vector<planning::Hang> hangs;     // What the fit check foresaw.
  std::optional<std::int64_t> revision;  // The one that it has recorded.
  std::optional<std::int64_t> restores;  // The one that a rollback goes to.
  bool undone = false;                   // It failed, and every spec is back as it was.
  std::set<std::string> warned;
  std::vector<std::string> spoiled_tasks;  // A failover may have interrupted their start.
  std::set<std::string> edited;  // The services that it has written with edits of its own.

  // Each warning is given once.
  void Warn(const std::string& message) {
    if (warned.insert(message).second) warn(message);
  }

  // Pauses before another look; false once time is up.
  bool Again() {
    if (engine.Now() >= deadline) return false;
    engine.Pause();
    return true;
  }

  // For a call that does no harm if it is made twice. It gets a few tries even once time is up,
  // since that is when a run tidies up.
  template <class Call>
  auto Retry(const Call& call) {
    auto result = call();
    for (int tries = 1; !result && MayPass(result.error()) && tries < kMostTries; ++tries) {
      engine.Pause();
      result = call();
    }
    return result;
  }
};

struct ApplyOptions : PlanOptions {
  bool detach = false;
  bool atomic = false;
  bool start_history = false;  // Record a revision even if the stack has none yet.
  std::int64_t restores = 0;   // The revision that a rollback goes to.
};

// Writes nothing until all is checked, and then only what differs. It keeps no state outside Swarm,
// so running it again after an interruption finishes the job.
Result<void> Apply(const compose::UnresolvedStack& stack, const ApplyOptions& options,
                   const Registries& registries, Run& run);

// Removes these objects in order and waits until they are gone. It goes on after an error, and
// reports them all.
Result<void> Remove(const std::vector<Step>& steps, Run& run);

// Stores which nodes have the stack's local data, before Swarm forgets the tasks that show it.
Result<void> RememberData(Run& run);

// Everything of the stack, its revisions too, but not its volumes.
Result<void> RemoveStack(Run& run);

// One line for each message; success if there are none.
Result<void> AllErrors(const std::vector<std::string>& messages);

}  // namespace swarmctl::stack
