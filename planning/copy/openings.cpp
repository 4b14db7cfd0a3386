#include "planning/copy/openings.hpp"

#include <algorithm>

#include "planning/copy/copy_pins.hpp"

namespace swarmctl::planning {
namespace {

// For Swarm to replace the waiting tasks of the services that we have just barred from the node.
constexpr Duration kQuietBeforeOpening = std::chrono::seconds(1);

bool AwaitsNode(const Copier& copier, const state::Temporaries& temporaries) {
  const auto found = temporaries.services.find(copier.name);
  return found != temporaries.services.end() &&
         std::ranges::any_of(found->second.tasks, [](const state::Task& task) {
           return task.Wanted() && task.node.Empty() && task.state == state::TaskState::kPending;
         });
}

}  // namespace

std::string RivalFor(const state::Node& node, const CopyFacts& facts) {
  if (facts.moves_under_way) return "other moves to end";
  for (const auto& [id, workload] : facts.store.Workloads()) {
    if (CouldLandOn(*workload, node))
      return "a task of " + workload->service.name + " that would take " + node.hostname + " too";
  }
  return "";
}

std::optional<state::Opening> NextOpening(const state::Node& node,
                                          const std::vector<Copier>& copiers,
                                          const CopyFacts& facts) {
  using enum state::Availability;
  bool needed = false;
  bool awaited = false;
  for (const auto& copier : copiers) {
    needed = needed || copier.node == node.id;
    awaited = awaited || (copier.node == node.id && AwaitsNode(copier, facts.temporaries));
  }
  // A drain or a round counts on the node as it has left it.
  if (!needed || node.MeantActive() || node.BeingDrained() || node.OutForRound()) return {};
  const auto was = node.availability;
  if (!awaited || node.state != state::NodeState::kReady) {
    if (was == kPause || !node.opening) return {};
    return state::Opening{was, kPause};
  }
  const bool open =
      node.opening && node.opening->awaited && RivalFor(node, facts).empty() &&
      (node.opening->now == kActive || facts.opening_quiet_for >= kQuietBeforeOpening);
  return state::Opening{was, open ? kActive : kPause, true};
}

}  // namespace swarmctl::planning
