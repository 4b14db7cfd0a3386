#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json.hpp"

namespace swarmctl::state {

// What a node has, or what a task reserves.
struct Resources {
  std::int64_t memory_bytes = 0;
  std::int64_t nano_cpus = 0;
  std::map<std::string, std::int64_t> generic;  // Such as GPUs: how many of each kind.

  // Adds `times` copies of `other`; a negative count takes them away.
  void Add(const Resources& other, std::int64_t times);
  bool Covers(const Resources& need) const;
};

Resources DecodeResources(JsonView resources);

}  // namespace swarmctl::state
