#pragma once

#include <map>
#include <optional>
#include <set>

#include "planning/balance/avoidance.hpp"
#include "planning/balance/memory.hpp"
#include "reconcilers/shared/context.hpp"

namespace swarmctl::reconcilers {

// One rebalancing pass.
struct Pass {
  Status::Pass summary;
  Trigger trigger;
  Time started;
  WorkerTracker::PendingSet workers;  // What it pays off.
  bool uses_memory = false;
  std::optional<std::set<state::NodeId>> hot;  // Phase 3: fixed at the start.
  std::map<std::string, Skip> skipped;         // By service name.
  std::vector<std::string> awaited;  // The services that keep it from going on, for the status.
  std::optional<Time> reread_at;     // It gives no order until it has relisted, at this time.
  std::optional<ExitReason> exit;    // Once set, it only waits for its orders to end.
};

// What keeps a pass from moving a task twice.
struct PassTrail {
  std::vector<Move> landed;  // With `to` as it turned out.
  std::set<ServiceOnNode> dead_ends;
};

// What passes learn, and later ones of the same term must know.
struct PassMemory {
  MemoryEstimates estimates;
  Avoidance avoidance;
  // A pass that finds the layout that the last one left goes on from its trail. Otherwise it might
  // give a task the second move that the last one would not.
  PassTrail last_trail;
  std::size_t last_layout = 0;
};

// The active workers' memory as best known; empty without a signal.
MemoryUse CurrentMemory(const Context& context, const MemoryEstimates& estimates);

// Alerts match this line. `kept` counts the services with a task on a hot node.
void LogHotFilter(const telemetry::Log& log, const state::Store& store,
                  const std::set<state::NodeId>& hot, std::size_t kept);

// Decides a pass's orders. The pass reconciler calls Step only while new orders may start.
class PassStrategy {
 public:
  virtual ~PassStrategy() = default;

  // Puts orders on the board, or sets the pass's exit.
  virtual void Step(Finish finish) = 0;
  virtual void Take(const Receipt& receipt) = 0;
};

std::unique_ptr<PassStrategy> MakeMinimalPass(const Context& context, telemetry::Log log,
                                              Pass& pass, PassMemory& memory);
std::unique_ptr<PassStrategy> MakeForceUpdatePass(const Context& context, telemetry::Log log,
                                                  Pass& pass, const MemoryEstimates& estimates);

}  // namespace swarmctl::reconcilers
