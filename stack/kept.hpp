#pragma once

#include <optional>
#include <string>

#include "stack/cluster.hpp"

namespace swarmctl::stack {

// A drain has pinned a service to the node that holds its data. The pin is a move that stays open
// until the node is back, so a write would drop it, and a wait for it might never end.
struct Kept {
  std::string node;  // Its hostname, made printable.

  std::string Where() const;
  std::string HowToRelease() const;
};

std::optional<Kept> FindKept(const Live& service, const StackTasks& stack_tasks);

}  // namespace swarmctl::stack
