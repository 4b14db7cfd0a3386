#include "planning/balance/policy.hpp"

#include "planning/balance/memory.hpp"

namespace swarmctl::planning {

PassCriterion ChooseCriterion(const Settings& settings, const std::optional<MemoryUse>& use) {
  using Kind = PassCriterion::Kind;
  if (!use) return {Kind::kTasks};
  const bool hottest_only = settings.phase == Phase::kHottestOnly;
  if (use->empty()) return {hottest_only ? Kind::kNoSignal : Kind::kFallback};
  if (!hottest_only) return {Kind::kMemory};
  return {Kind::kMemory, Hottest(*use, settings.max_hot_nodes)};
}

bool PassPolicy::Satisfied() const {
  return memory && !memory->use.empty() && VarianceOf(memory->use) < memory->variance_threshold;
}

PassPolicy MakePolicy(const Settings& settings, const PassCriterion& criterion,
                      const std::optional<MemoryUse>& use) {
  PassPolicy policy{.admission = FactsFrom(settings)};
  if (criterion.ByMemory())
    policy.memory = {use.value_or(MemoryUse()), settings.variance_threshold, criterion.hot};
  if (criterion.kind == PassCriterion::Kind::kNoSignal) policy.most_moves = 0;
  return policy;
}

std::optional<SkipReason> WhyAvoided(const PassPolicy& policy, const state::ServiceId& service,
                                     const state::NodeId& node) {
  if (policy.avoided_nodes.contains(node)) return policy.avoided_nodes.at(node);
  if (policy.avoided.contains({service, node})) return policy.avoided.at({service, node});
  return std::nullopt;
}

std::optional<SkipReason> WhyLeftAlone(const PassPolicy& policy, const state::Workload& workload,
                                       std::int64_t ready, MoveReason reason) {
  const auto& id = workload.service.id;
  auto facts = policy.admission;
  facts.workload = &workload;
  facts.ready = ready;
  if (policy.failed_moves.contains(id)) facts.failed_moves = policy.failed_moves.at(id);
  return Admit({.service = id, .reason = reason}, facts);
}

}  // namespace swarmctl::planning
