#include "planning/model/timing.hpp"

#include <algorithm>

namespace swarmctl::planning {
namespace {

using namespace std::chrono_literals;

// Without a health check, Swarm calls a task running as soon as its process exists.
constexpr Duration kSoakWithoutHealthCheck = 10s;
// Traefik lists the tasks every 15 s by default, and then needs a moment to apply the list.
constexpr Duration kSoakForTraefik = 18s;
// Docker takes a task out of DNS and the load balancer, waits, and only then signals it.
constexpr Duration kSignalDelay = 3s;
constexpr Duration kDefaultStopGrace = 10s;

}  // namespace

Duration SoakTime(const state::Service& service) {
  const auto& lifecycle = service.lifecycle;
  return lifecycle.soak_label.value_or(
      std::max({lifecycle.monitor, lifecycle.health_check ? Duration() : kSoakWithoutHealthCheck,
                lifecycle.routing == state::Routing::kSwarm ? Duration() : kSoakForTraefik}));
}

Duration StopTime(const state::Service& service) {
  const auto& grace = service.lifecycle.stop_grace;
  return grace ? *grace + kSignalDelay : Duration();
}

Duration StopTimeOrDefault(const state::Service& service) {
  return service.lifecycle.stop_grace.value_or(kDefaultStopGrace) + kSignalDelay;
}

// Somewhat less than the minute, since a node hears of a stop a little late.
bool MayOutlastSwarmsWait(const state::Service& service) { return StopTime(service) > 55s; }

std::optional<Duration> LastStartTime(const state::Workload& workload) {
  std::optional<Duration> least;
  for (const auto& task : workload.tasks) {
    // After a failover a node reports on its tasks again, which replaces the time of their start.
    if (!task.Started() || task.Stopped() || !task.Wanted() || task.outlived_leader) continue;
    const auto took = task.changed - task.created;
    if (took > Duration() && took < 1h) least = std::min(took, least.value_or(took));
  }
  return least;
}

Duration LongestStop(const state::Service& service) {
  return service.lifecycle.stop_grace.value_or(kDefaultStopGrace) + 20s;
}

}  // namespace swarmctl::planning
