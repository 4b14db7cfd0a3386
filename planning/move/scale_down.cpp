#include "planning/move/scale_down.hpp"

#include <algorithm>
#include <set>

namespace swarmctl::planning {

ScaleDown AssessScaleDown(const std::vector<Slot>& slots, std::int64_t surplus,
                          const std::function<bool(const Slot&)>& is_victim) {
  const auto count = [&](auto test) { return std::ranges::count_if(slots, test); };
  const auto may_go = [&](const Slot& slot) {
    return is_victim(slot) || (slot.GoesFirst() && !slot.ready);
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
    if (may_go(slot) && !slot.GoesFirst()) nodes.insert(slot.node);
  }
  const auto on_those_nodes = [&](const Slot& slot) {
    return slot.ready && nodes.contains(slot.node);
  };
  const auto victims_there =
      count([&](const Slot& slot) { return on_those_nodes(slot) && may_go(slot); });
  return {.needed = std::min(surplus, count(may_go)),
          .marked = count([&](const Slot& slot) { return slot.GoesFirst() && may_go(slot); }),
          .wrong_marked =
              count([&](const Slot& slot) { return slot.GoesFirst() && !may_go(slot); }) > 0,
          .ready_if_now = ready_after([](const Slot& slot) { return slot.GoesFirst(); }),
          .ready_if_marked = ready_after(may_go),
          .nodes = {nodes.begin(), nodes.end()},
          .bystanders = count(on_those_nodes) > std::min(surplus, victims_there)};
}

}  // namespace swarmctl::planning
