#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace swarmctl::clients {

// As the source gave it: the reader decides whether it is fresh, a number, and of a known node.
struct MemorySample {
  std::string node;  // A node's ID, hostname or address, with or without a port.
  double percent_used = 0;
  WallTime time;
};

class MemorySource {
 public:
  virtual ~MemorySource() = default;

  virtual void Fetch(std::stop_token stop, Callback<std::vector<MemorySample>> then) = 0;
};

}  // namespace swarmctl::clients
