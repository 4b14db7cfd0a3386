#pragma once

#include <map>
#include <optional>
#include <vector>

#include "planning/settings.hpp"
#include "state/store.hpp"

namespace swarmctl::reconcilers {

// kResumed: an earlier leader recorded the debt, and its pass may have begun.
enum class Trigger { kJoin, kReturn, kResumed, kManual };
std::string_view Name(Trigger trigger);

// Which workers are owed a pass, and when that pass is due.
class WorkerTracker {
 public:
  struct Debt {
    Trigger trigger;
    std::optional<Time> usable_since;  // Ready and active without a break.

    bool operator==(const Debt&) const = default;
  };
  using Debts = std::map<state::NodeId, Debt>;

  // Every node in the store counts as known. Only a worker that carries our label, or that is young
  // and still has no replicated task, is owed anything.
  WorkerTracker(Settings settings, const state::Store& store, WallTime wall_now);

  // Returns the workers that have just begun to stabilize.
  std::vector<state::NodeId> Observe(const state::Store& store, Time now);

  const Debts& Owed() const { return owed_; }
  // When all that are stabilizing will be stable. The first waits one more delay at most, so that a
  // stream of joins cannot put the pass off for ever.
  std::optional<Time> Due() const;
  Debts Stable(Time now) const;
  // Forgets these debts, except where the worker has been away since.
  void Settle(const Debts& paid);

 private:
  Settings settings_;
  std::map<state::NodeId, bool> away_;  // For each known node: is it down, drained or paused?
  Debts owed_;
};

}  // namespace swarmctl::reconcilers
