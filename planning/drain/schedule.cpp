#include "planning/drain/schedule.hpp"

#include <algorithm>

#include "planning/model/timing.hpp"

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestMargin = 10s;

}  // namespace

Time DrainSchedule::Cutoff() const {
  return waits ? Time::max() : deadline - std::max(margin, time_to_stop);
}

Time DrainSchedule::LastCall() const { return Cutoff() - std::min<Duration>(1s, margin); }

DrainSchedule ScheduleDrain(Time started, Duration timeout, std::optional<Duration> left) {
  const auto margin = std::min(kLongestMargin, timeout / 3);
  // An election may have used up the drain's time, and stopping the old tasks at once would drop
  // replicas. The wall clock may also have jumped.
  return {started, started + std::clamp(left.value_or(timeout), 2 * margin, timeout), margin};
}

DrainSchedule WithTimeToStop(DrainSchedule schedule, Duration stop, Duration start) {
  const auto length = schedule.deadline - schedule.started;
  schedule.time_to_stop = std::min(stop, length - std::max(length / 3, start));
  return schedule;
}

DrainSchedule ScheduleFor(const DrainSchedule& schedule, const state::Workload& workload) {
  const auto stop = StopTime(workload.service);
  if (stop >= schedule.deadline - schedule.started) return schedule;
  return WithTimeToStop(schedule, stop, TimeToServe(workload));
}

Duration ExpectedStart(const state::Workload& workload) {
  const auto last = LastStartTime(workload);
  return last ? *last * 5 / 4 + 3s : Duration();
}

Duration TimeToServe(const state::Workload& workload) {
  const auto& service = workload.service;
  const bool polled = service.lifecycle.routing != state::Routing::kSwarm;
  return ExpectedStart(workload) + (polled ? SoakTime(service) + 2s : Duration());
}

Duration TimeoutThatWouldDo(const state::Workload& workload) {
  const auto& service = workload.service;
  const auto needed =
      ExpectedStart(workload) + SoakTime(service) + std::max(kLongestMargin, StopTime(service));
  return (needed / 5s + 1) * 5s;
}

}  // namespace swarmctl::planning
