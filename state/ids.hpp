#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace swarmctl::state {

template <class Tag>
struct Id {
  std::string text;

  bool Empty() const { return text.empty(); }
  auto operator<=>(const Id&) const = default;
};

using NodeId = Id<struct NodeTag>;
using ServiceId = Id<struct ServiceTag>;
using TaskId = Id<struct TaskTag>;

// The Raft index of an object's last change, so it also orders changes to different objects.
using Version = std::int64_t;

}  // namespace swarmctl::state
