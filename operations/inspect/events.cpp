#include "operations/inspect/events.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::cmd {

bool EventFilter::Admits(JsonView event, WallTime started) const {
  if (since && state::TimeOf(event["time"]) < started - *since) return false;
  if (!service.empty() && event["service"].Text() != service) return false;
  const auto names_node = [&](const char* field) {
    return event[field].Text() == node ||
           std::ranges::count(Split(event[field].Text(), ','), node) > 0;
  };
  return node.empty() ||
         std::ranges::any_of(std::array{"node", "node_id", "from", "to"}, names_node);
}

}  // namespace swarmctl::cmd
