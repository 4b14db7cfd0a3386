#pragma once

#include <optional>

#include "state/store.hpp"

// How long a service's tasks need to start, to prove themselves and to stop.
namespace swarmctl::planning {

// How long a replacement must stay up before the old task is retired.
Duration SoakTime(const state::Service& service);

// From the write that retires a task until its container is sure to have exited. Zero if the owner
// has set no grace period: a drain's margin covers Docker's default.
Duration StopTime(const state::Service& service);

// The same with Docker's default counted in.
Duration StopTimeOrDefault(const state::Service& service);

// Swarm starts a stop-first replacement after a minute, even if the old task has not exited. This
// service's tasks may take longer.
bool MayOutlastSwarmsWait(const state::Service& service);

// How long its running tasks took to turn healthy, if the API still shows that. It is the least of
// them, since the others may have waited for room or for an image.
std::optional<Duration> LastStartTime(const state::Workload& workload);

// How long after a write a task that it retired is believed to be stopping still. Swarm never
// learns that a task on a lost node has stopped.
Duration LongestStop(const state::Service& service);

}  // namespace swarmctl::planning
