#include "test/simulation/storm/ceilings.hpp"

#include <array>

namespace swarmctl::test {
namespace {

struct CeilingRow {
  const char* exception;
  std::array<double, 4> per_thousand_seeds;  // In the order of StormKind. Zero is never.
};

// Each is a little over what was measured. Lower one when a fix allows it. A count that outgrows
// its ceiling is a fault to find, in the controller or in the storm.
constexpr std::array kCeilingRows{
    CeilingRow{"a drain had nowhere to put the task", {680, 0, 150, 0}},
    CeilingRow{"faults used up a drain's time", {110, 0, 0, 0}},
    CeilingRow{"a drain met a paused rollout", {19, 0, 10, 0}},
    CeilingRow{"a drain waited for a force-update that a pass had begun", {1, 0, 0, 0}},
    CeilingRow{"a node was down during its drain, and came back", {0.3, 2, 0, 0}},
    CeilingRow{"a machine was back, but had yet to report to Swarm", {0.2, 0.2, 3, 0}},
    CeilingRow{"an owner's write took our extra replica away", {11, 11, 25, 0}},
    CeilingRow{"an owner wrote over our edits", {8, 8, 11, 0}},
    CeilingRow{"an owner scaled to the count that we held", {2, 1, 6, 0}},
    CeilingRow{"a new credential met an absent Placement", {3, 3, 4, 0}},
    CeilingRow{"a rollback brought back an absent Placement", {0.2, 0.2, 0.2, 0}},
    CeilingRow{"a failover met a mark", {8, 8, 20, 0}},
    CeilingRow{"a failover cast doubt on a healthy replacement", {0.5, 0.5, 0.5, 0}},
    CeilingRow{"a cancelled move left a task that had started in a failover", {0.1, 0.1, 1, 0}},
    CeilingRow{"a replacement found room as we withdrew it", {0.3, 1, 1, 0}},
    CeilingRow{"a task that fitted nowhere was made between our read and our write",
               {1.5, 1.5, 3, 0}},
    CeilingRow{"our edits had to come out while a task was stopping", {20, 20, 28, 0}},
    CeilingRow{"a pin could not wait for a task to stop", {0.5, 0.5, 1, 0}},
    CeilingRow{"stale news hid a stopping task", {1, 1, 1, 0}},
    CeilingRow{"a wrong clock hid that a task was still stopping", {3, 3, 5, 0}},
    CeilingRow{"Swarm or an owner started a task away from its data", {15, 15, 70, 850}},
    CeilingRow{"an owner's write put two writers on a volume", {1, 1, 3, 30}},
    CeilingRow{"an owner wrote a pinned service while its task was stopping", {0.3, 0.3, 1, 1}},
    CeilingRow{"the cluster changed under a last pass", {1, 1, 0, 0}},
    CeilingRow{"another task took the last room", {16, 0, 0, 0}},
    CeilingRow{"we replaced a running task that Swarm's drain would have lost", {105, 0, 0, 0}},
};

}  // namespace

Ceilings CeilingsOf(StormKind kind) {
  Ceilings ceilings;
  for (const auto& [exception, rates] : kCeilingRows) {
    if (const auto rate = rates.at(static_cast<std::size_t>(kind)); rate > 0)
      ceilings[exception] = rate;
  }
  return ceilings;
}

}  // namespace swarmctl::test
