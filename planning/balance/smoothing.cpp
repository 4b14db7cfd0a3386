#include "planning/balance/smoothing.hpp"

#include <algorithm>
#include <utility>

namespace swarmctl::planning {
namespace {

constexpr Duration kSmoothedOver = std::chrono::minutes(1);

}  // namespace

// A young series has little past to weigh, and that is of a task that was still starting.
void Smoother::Series::Add(const state::Use& sample, Time now) {
  const auto step = Seconds(now - std::exchange(last, now));
  const auto past = Seconds(std::min(kSmoothedOver, (now - first) / 4));
  const double share = step + past > 0 ? step / (step + past) : 1;
  use.memory_bytes += share * (sample.memory_bytes - use.memory_bytes);
  use.cpus += share * (sample.cpus - use.cpus);
}

state::UsageReport Smoother::Add(const state::UsageReport& reading, Time now) {
  std::erase_if(containers_,
                [&](const auto& entry) { return !reading.containers.contains(entry.first); });
  state::UsageReport smoothed;
  auto rest = reading.node;
  for (const auto& [id, sample] : reading.containers) {
    auto& series = containers_.try_emplace(id, Series{sample, now, now}).first->second;
    series.Add(sample, now);
    smoothed.containers[id] = series.use;
    smoothed.node = {smoothed.node.memory_bytes + series.use.memory_bytes,
                     smoothed.node.cpus + series.use.cpus};
    rest = {rest.memory_bytes - sample.memory_bytes, rest.cpus - sample.cpus};
  }
  if (!rest_) rest_ = {rest, now, now};
  rest_->Add(rest, now);
  smoothed.node = {std::max(smoothed.node.memory_bytes + rest_->use.memory_bytes, 0.0),
                   std::max(smoothed.node.cpus + rest_->use.cpus, 0.0)};
  return smoothed;
}

}  // namespace swarmctl::planning
