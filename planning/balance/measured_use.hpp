#pragma once

#include <memory>

#include "planning/balance/policy.hpp"
#include "state/usage.hpp"

namespace swarmctl::planning {

using Reports = std::map<state::NodeId, std::shared_ptr<const state::UsageReport>>;

// Matches each node's report with the tasks that Swarm has on that node, and with no others. A task
// that has just started is taken to grow to what its service's older tasks use, or failing those to
// the service's weight in `earlier`.
state::Usage MatchReports(const state::Snapshot& cluster, const Reports& reports,
                          const state::Usage& earlier, WallTime now);

// The memory signal that the figures give.
MemoryUse SamplesOf(const state::Usage& usage);

// Keeps tasks off the nodes whose CPU is saturated. If the agent is the memory signal, it also has
// each task weigh what it was measured to.
void ApplyUsage(std::shared_ptr<const state::Usage> usage, const Settings& settings,
                PassPolicy& policy);

// The cluster as it would be if each task reserved what it uses, and each node offered only what it
// can really give.
state::Snapshot WithUseReserved(state::Snapshot cluster, const state::Usage& usage);

}  // namespace swarmctl::planning
