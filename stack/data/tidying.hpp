#pragma once

#include <optional>

#include "stack/live/cluster.hpp"
#include "state/local_data.hpp"
#include "state/move_record.hpp"

// What becomes of a deploy's edits to a service once its rollout has ended, well or badly.
namespace swarmctl::stack {

struct TidyingTerms {
  bool converged = false;  // As the deploy saw it.
  bool restarted = false;  // It was left stopped, and has just been allowed to start again.
  bool must_complete = false;
  state::DataRules rules;
};

struct Tidying {
  enum Action {
    kNothing,
    kWait,
    kLeave,    // It does not run, so its next task still needs the pin.
    kRestart,  // It was stopped for an update that never came, or that Swarm has rolled back.
    kRewrite,  // Its edits stay, but not those that only served the rollout.
    kRelease
  };

  Action action = kNothing;
  state::MoveRecord record;  // To write, or for kRelease the one that goes.
};

Tidying NextTidying(const Live& service, const StackTasks& stack_tasks, const TidyingTerms& terms);

}  // namespace swarmctl::stack
