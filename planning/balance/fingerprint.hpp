#pragma once

#include <cstddef>

#include "state/store.hpp"

namespace swarmctl::planning {

// Hashes of what a plan depends on, to tell whether something remembered from one still applies.
struct Fingerprint {
  // Each node and service as the scheduler model sees it. Our own writes do not change this.
  std::size_t rules = 0;
  std::size_t tasks = 0;  // Which tasks are meant to run.

  bool operator==(const Fingerprint&) const = default;
};

Fingerprint FingerprintOf(const state::Store& store);

}  // namespace swarmctl::planning
