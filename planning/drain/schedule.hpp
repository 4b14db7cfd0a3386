#pragma once

#include <optional>

#include "state/store.hpp"

namespace swarmctl::planning {

// The times of one drain. Each drain has its own.
struct DrainSchedule {
  Time started;
  Time deadline;      // The caller is answered by then.
  Duration margin{};  // Left at the end, for Swarm to stop whatever remains.
  // Left instead, if it is more, for a task with a long grace period. See WithTimeToStop.
  Duration time_to_stop{};
  bool waits = false;  // The two times below never come.

  // Tasks are told to stop, whatever has become of their replacements.
  Time Cutoff() const;
  // No move starts any more, and those that are open retire their old tasks at once.
  Time LastCall() const;
};

// `left` is the time that an earlier leader's record still gives the drain, if it is resumed.
DrainSchedule ScheduleDrain(Time started, Duration timeout, std::optional<Duration> left = {});

// The schedule for tasks that need `stop` to exit, beside replacements that need `start`. A grace
// period is only a limit, and a task that is stopped with no replacement is sure to be missed. So
// the replacements keep a third of the drain, and at least the time that they are known to need.
DrainSchedule WithTimeToStop(DrainSchedule schedule, Duration stop, Duration start);

// The same for a service that moves start-first. A grace period that no schedule could honour is
// ignored: it would cost the replica, and the drain would time out all the same.
DrainSchedule ScheduleFor(const DrainSchedule& schedule, const state::Workload& workload);

// What is known of how long its replacements need, with some to spare. Zero if nothing is.
Duration ExpectedStart(const state::Workload& workload);

// The same, until a proxy that polls for tasks has found them too.
Duration TimeToServe(const state::Workload& workload);

// A timeout in which the service can start, soak and stop.
Duration TimeoutThatWouldDo(const state::Workload& workload);

}  // namespace swarmctl::planning
