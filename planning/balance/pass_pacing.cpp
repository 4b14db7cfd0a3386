#include "planning/balance/pass_pacing.hpp"

#include <algorithm>

#include "planning/model/admission.hpp"

namespace swarmctl::planning {
namespace {

// Each look lists the whole cluster.
constexpr Duration kLeastTimeBetweenLooks = std::chrono::seconds(5);

}  // namespace

BusyServices FindBusyServices(const std::vector<Skip>& skipped) {
  BusyServices busy;
  for (const auto& skip : skipped) {
    const bool rolling = EndsByItself(skip.reason);
    if (rolling || skip.reason == SkipReason::kDegraded) busy.services.push_back(skip.service);
    busy.rolling = busy.rolling || rolling;
  }
  return busy;
}

std::optional<Time> NextLook(const BusyServices& busy, const PassTiming& timing,
                             const Settings& settings) {
  if (busy.services.empty() || settings.dry_run) return std::nullopt;
  const auto second_look = timing.started + settings.stabilization_delay;
  if (timing.now < second_look) return second_look;
  const bool late = timing.now >= timing.started + settings.move_timeout;
  if (!busy.rolling || timing.another_pass_due || late) return std::nullopt;
  return timing.now + std::max(settings.stabilization_delay, kLeastTimeBetweenLooks);
}

}  // namespace swarmctl::planning
