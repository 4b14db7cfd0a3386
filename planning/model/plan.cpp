#include "planning/model/plan.hpp"

#include <array>

namespace swarmctl::planning {

std::string_view Name(MoveReason reason) {
  constexpr std::array<std::string_view, 7> kNames{
      "task_count", "reserved_memory", "memory_use", "spread", "drain", "force_update", "by_hand"};
  return kNames.at(static_cast<std::size_t>(reason));
}

}  // namespace swarmctl::planning
