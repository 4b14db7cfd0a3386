#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stack/blocking_engine.hpp"
#include "stack/plan.hpp"

namespace swarmctl::stack {

// One command's work on one stack.
struct Run {
  BlockingEngine& engine;
  std::string stack;
  Time deadline;  // For all of its waiting.
  std::function<void(const std::string&)> progress;
  std::function<void(const std::string&)> warn;
  std::vector<Step> done;  // The writes that it has made.

  // Pauses before another look; false once time is up.
  bool Again() {
    if (engine.Now() >= deadline) return false;
    engine.Pause();
    return true;
  }
};

struct ApplyOptions : PlanOptions {
  bool detach = false;
};

// Writes nothing until all is checked, and then only what differs. It keeps no state outside Swarm,
// so running it again after an interruption finishes the job.
Result<void> Apply(const compose::UnresolvedStack& stack, const ApplyOptions& options,
                   const Registries& registries, Run& run);

// Removes these objects in order and waits until they are gone. It goes on after an error, and
// reports them all.
Result<void> Remove(const std::vector<Step>& steps, Run& run);

// Everything of the stack but its volumes.
Result<void> RemoveStack(Run& run);

// One line for each message; success if there are none.
Result<void> AllErrors(const std::vector<std::string>& messages);

}  // namespace swarmctl::stack
