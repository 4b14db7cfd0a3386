#include "state/resources.hpp"

#include <algorithm>

namespace swarmctl::state {
namespace {

// Bounded, so that sums over a node's tasks cannot overflow.
std::int64_t Amount(JsonView number) {
  return std::clamp<std::int64_t>(number.Integer(), 0, std::int64_t{1} << 46);
}

}  // namespace

void Resources::Add(const Resources& other, std::int64_t times) {
  memory_bytes += other.memory_bytes * times;
  nano_cpus += other.nano_cpus * times;
  for (const auto& [kind, count] : other.generic) generic[kind] += count * times;
}

bool Resources::Covers(const Resources& need) const {
  if (need.memory_bytes > 0 && need.memory_bytes > memory_bytes) return false;
  if (need.nano_cpus > 0 && need.nano_cpus > nano_cpus) return false;
  return std::ranges::all_of(need.generic, [&](const auto& wanted) {
    const auto have = generic.find(wanted.first);
    return have != generic.end() && have->second >= wanted.second;
  });
}

Resources DecodeResources(JsonView resources) {
  Resources decoded{Amount(resources["MemoryBytes"]), Amount(resources["NanoCPUs"])};
  for (const auto item : resources["GenericResources"].Items()) {
    if (const auto counted = item["DiscreteResourceSpec"]) {
      decoded.generic[counted["Kind"].String()] += Amount(counted["Value"]);
    } else if (const auto named = item["NamedResourceSpec"]) {
      ++decoded.generic[named["Kind"].String()];
    }
  }
  return decoded;
}

}  // namespace swarmctl::state
