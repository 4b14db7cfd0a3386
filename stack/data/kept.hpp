#pragma once

#include <optional>
#include <string>

#include "stack/live/cluster.hpp"

namespace swarmctl::stack {

// A service that is pinned to its data, on a node that cannot start a task. A wait for it might
// never end. A pinned service whose node is in order is like any other.
struct Kept {
  enum Cause { kClosed /* Paused or drained. */, kDown, kGone };

  std::string service;
  std::string node;  // Its hostname, made printable.
  Cause cause = kClosed;

  std::string Where() const;
  std::string HowToRelease() const;
};

std::optional<Kept> FindKept(const Live& service, const StackTasks& stack_tasks);

}  // namespace swarmctl::stack
