#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "planning/model/admission.hpp"
#include "state/usage.hpp"

namespace swarmctl::planning {

// What a pass evens out. It is chosen once, when the pass begins.
struct PassCriterion {
  enum class Kind {
    kTasks,     // There is no memory source: task counts, or reservations.
    kMemory,    // Measured memory.
    kFallback,  // The source has no figures, so as kTasks.
    kNoSignal,  // The source has no figures, and phase 3 cannot do without: nothing moves.
  };

  Kind kind = Kind::kTasks;
  std::optional<std::set<state::NodeId>> hot;  // In phase 3, the only nodes that give tasks.

  bool ByMemory() const { return kind == Kind::kMemory; }
};

// `use` is not given if there is no memory source, and is empty if the source has no figures.
PassCriterion ChooseCriterion(const Settings& settings, const std::optional<MemoryUse>& use);

// All that a plan depends on, besides the cluster.
struct PassPolicy {
  struct Memory {
    MemoryUse use;  // Already counts the moves in flight.
    double variance_threshold = 0;
    std::optional<std::set<state::NodeId>> sources;
    std::vector<Move> earlier;  // Of this pass, ended or not. Their tasks keep their weights.
    std::shared_ptr<const state::Usage> measured;  // Null unless the agent is the signal.
  };

  AdmissionFacts admission;
  std::optional<Memory> memory;
  std::optional<std::size_t> most_moves;

  // Only a running pass knows the rest, so `swarmctl plan` leaves it empty.
  std::vector<Move> in_flight;           // Planned as if they had ended.
  std::map<ServiceOnNode, int> arrived;  // Tasks that have moved already. They stay.
  std::map<ServiceOnNode, SkipReason> avoided;
  std::map<state::NodeId, SkipReason> avoided_nodes;
  std::map<state::ServiceId, int> failed_moves;

  // Memory is even enough, so the pass has nothing more to do.
  bool Satisfied() const;
};

// The policy that both `swarmctl plan` and the controller start from.
PassPolicy MakePolicy(const Settings& settings, const PassCriterion& criterion,
                      const std::optional<MemoryUse>& use);

// Why the policy keeps the service's tasks from going to the node, or nothing if it does not.
std::optional<SkipReason> WhyAvoided(const PassPolicy& policy, const state::ServiceId& service,
                                     const state::NodeId& node);

// Asks Admit whether a pass under this policy may move any task of the service.
std::optional<SkipReason> WhyLeftAlone(const PassPolicy& policy, const state::Workload& workload,
                                       std::int64_t ready, MoveReason reason);

}  // namespace swarmctl::planning
