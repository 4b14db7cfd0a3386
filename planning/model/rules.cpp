#include "planning/model/rules.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::planning {
namespace {

constexpr std::int64_t kImbalanceMovesPerHour = 10;
// A move is paid for when it is ordered, and may start up to 40 s later.
constexpr Duration kCountsFor = std::chrono::minutes(61);
// Load that follows the day or the working week must not send a service to and fro.
constexpr Duration kOneWayFor = std::chrono::hours(7 * 24);
constexpr std::size_t kMostPastMoves = 2000;

// A time far in the future is from a clock that had jumped.
bool Within(Duration span, const state::PastMove& move, WallTime now) {
  return now < move.time + span && move.time < now + span;
}

}  // namespace

std::optional<std::int64_t> MovesPerHour(const Settings& settings, bool for_imbalance) {
  if (settings.max_moves_per_hour) return *settings.max_moves_per_hour;
  return for_imbalance ? std::optional(kImbalanceMovesPerHour) : std::nullopt;
}

AutomaticRules RulesAt(WallTime now, const Settings& settings, const state::Pacing& pacing,
                       bool for_imbalance) {
  AutomaticRules rules{now};
  if (pacing.paused && now < pacing.paused_until.value_or(WallTime::max()))
    rules.in_force.push_back({SkipReason::kPaused, pacing.paused_until});
  if (const auto opens = settings.window ? settings.window->ClosedUntil(now) : std::nullopt)
    rules.in_force.push_back({SkipReason::kOutsideWindow, opens});
  if (const auto limit = MovesPerHour(settings, for_imbalance)) {
    std::vector<WallTime> spent;
    for (const auto& move : pacing.moves) {
      if (move.counted && Within(kCountsFor, move, now)) spent.push_back(move.time);
    }
    std::ranges::sort(spent);
    rules.moves_left = std::max<std::int64_t>(*limit - std::ssize(spent), 0);
    if (rules.moves_left == 0)
      rules.in_force.push_back(
          {SkipReason::kOverBudget, spent[spent.size() - *limit] + kCountsFor});
  }
  std::ranges::stable_sort(rules.in_force, std::greater(), [](const RuleInForce& one) {
    return one.until.value_or(WallTime::max());
  });
  if (for_imbalance) rules.deployed_since = now - settings.imbalance_delay;
  return rules;
}

AutomaticRules WithoutBudget(AutomaticRules rules) {
  std::erase_if(rules.in_force,
                [](const RuleInForce& one) { return one.rule == SkipReason::kOverBudget; });
  rules.moves_left.reset();
  return rules;
}

bool BarsReturn(const state::PastMove& move, WallTime now) {
  return move.one_way && Within(kOneWayFor, move, now);
}

void NoteMoves(state::Pacing& pacing, const std::vector<state::PastMove>& moves, WallTime now) {
  auto& all = pacing.moves;
  std::erase_if(all, [&](const auto& move) {
    return !Within(kCountsFor, move, now) && !BarsReturn(move, now);
  });
  all.insert(all.end(), moves.begin(), moves.end());
  if (all.size() > kMostPastMoves) all.erase(all.begin(), all.end() - kMostPastMoves);
}

std::string Describe(const RuleInForce& rule) {
  const auto* what = rule.rule == SkipReason::kPaused       ? "swarmctl pause"
                     : rule.rule == SkipReason::kOverBudget ? "REBALANCE_MAX_MOVES_PER_HOUR"
                     : rule.of_service                      ? "swarmctl.window"
                                                            : "REBALANCE_WINDOW";
  return fmt::format("held back by {} until {}", what,
                     rule.until ? FormatTimestamp(*rule.until) : "swarmctl resume");
}

}  // namespace swarmctl::planning
