#pragma once

#include <optional>
#include <vector>

#include "planning/model/skip.hpp"
#include "planning/settings.hpp"
#include "state/pacing.hpp"

// The operator's rules on automatic passes. Admit applies them.
namespace swarmctl::planning {

struct RuleInForce {
  SkipReason rule;
  std::optional<WallTime> until;  // Not set: until an operator resumes.
  bool of_service = false;        // It is a service's own window.
};

// The rules as they stand at one moment.
struct AutomaticRules {
  WallTime now;
  // Those that hold back every move. The one that lasts longest is first.
  std::vector<RuleInForce> in_force;
  std::optional<std::int64_t> moves_left;  // Not set if there is no budget.
  // A service that its owner has written since then is left alone.
  std::optional<WallTime> deployed_since;
};

// An imbalance has a budget even if the operator has set none.
std::optional<std::int64_t> MovesPerHour(const Settings& settings, bool for_imbalance);
AutomaticRules RulesAt(WallTime now, const Settings& settings, const state::Pacing& pacing,
                       bool for_imbalance);

// `rules` without the budget: for an order that has been paid for, and for a turn.
AutomaticRules WithoutBudget(AutomaticRules rules);

// Adds the moves, and forgets those that no rule needs any more.
void NoteMoves(state::Pacing& pacing, const std::vector<state::PastMove>& moves, WallTime now);
// The service is not to be sent back to the node that it left.
bool BarsReturn(const state::PastMove& move, WallTime now);

// As in "held back by swarmctl pause until 2026-05-06T07:08:09.000Z".
std::string Describe(const RuleInForce& rule);

}  // namespace swarmctl::planning
