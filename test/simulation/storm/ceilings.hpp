#pragma once

#include "test/simulation/storm/sweep.hpp"

namespace swarmctl::test {

enum class StormKind { kWorkers, kOperators, kMaintenance, kData };

Ceilings CeilingsOf(StormKind kind);

}  // namespace swarmctl::test
