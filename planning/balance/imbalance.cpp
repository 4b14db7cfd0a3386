#include "planning/balance/imbalance.hpp"

#include <algorithm>

#include "planning/balance/load_model.hpp"
#include "planning/balance/planner.hpp"

namespace swarmctl::planning {
namespace {

constexpr double kWorthFixing = 0.2;
// The planner takes from the fullest nodes first, so this many moves name those that matter.
constexpr std::size_t kMovesLookedAt = 100;

}  // namespace

std::set<state::NodeId> FindUnevenNodes(const state::Snapshot& cluster, const PassPolicy& policy) {
  auto short_plan = policy;
  short_plan.most_moves = policy.most_moves.value_or(kMovesLookedAt);
  const auto plan = PlanRebalance(cluster, short_plan);
  std::set<state::NodeId> uneven;
  if (plan.moves.empty()) return uneven;
  const SchedulerModel model(cluster);
  const LoadModel loads(model, policy.memory);
  for (const auto& move : plan.moves) {
    const double gap = loads.Level(*model.Find(move.from)) - loads.Level(*model.Find(move.to));
    if (policy.memory || move.reason == MoveReason::kSpread ||
        gap > kWorthFixing * loads.Level(*model.Find(move.from)))
      uneven.insert(move.from);
  }
  return uneven;
}

std::map<state::NodeId, WallTime> NextUnevenSince(const std::map<state::NodeId, WallTime>& before,
                                                  const std::set<state::NodeId>& uneven,
                                                  WallTime now) {
  std::map<state::NodeId, WallTime> since;
  for (const auto& node : uneven)
    since[node] = before.contains(node) ? std::min(before.at(node), now) : now;
  return since;
}

}  // namespace swarmctl::planning
