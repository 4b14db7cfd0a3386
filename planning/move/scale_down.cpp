#include "planning/move/scale_down.hpp"

#include <algorithm>
#include <set>

namespace swarmctl::reconcilers {

Shedding AssessShedding(const std::vector<Slot>& slots, std::int64_t surplus,
                        const std::function<bool(const Slot&)>& is_victim) {
  const auto count = [&](auto test) { return std::ranges::count_if(slots, test); };
  const auto may_go = [&](const Slot& slot) {
    return is_victim(slot) || (slot.Doomed() && !slot.ready);
  };
  const auto ready = count([](const Slot& slot) { return slot.ready; });
  // What is left if slots that pass `goes_first` go first, and ready ones go whenever they can.
  const auto ready_after = [&](auto goes_first) {
    const auto first = std::min(surplus, count(goes_first));
    const auto ready_first =
        count([&](const Slot& slot) { return slot.ready && goes_first(slot); });
    return ready - std::min(first, ready_first) - std::min(surplus - first, ready - ready_first);
  };

  std::set<state::NodeId> nodes;
  for (const auto& slot : slots) {
    if (may_go(slot) && !slot.Doomed()) nodes.insert(slot.node);
  }
  const auto exposed = [&](const Slot& slot) { return slot.ready && nodes.contains(slot.node); };
  const auto exposed_victims =
      count([&](const Slot& slot) { return exposed(slot) && may_go(slot); });
  return {
      .needed = std::min(surplus, count(may_go)),
      .doomed = count([&](const Slot& slot) { return slot.Doomed() && may_go(slot); }),
      .wrong_doomed = count([&](const Slot& slot) { return slot.Doomed() && !may_go(slot); }) > 0,
      .ready_if_now = ready_after([](const Slot& slot) { return slot.Doomed(); }),
      .ready_if_marked = ready_after(may_go),
      .nodes = {nodes.begin(), nodes.end()},
      .bystanders = count(exposed) > std::min(surplus, exposed_victims)};
}

}  // namespace swarmctl::reconcilers
