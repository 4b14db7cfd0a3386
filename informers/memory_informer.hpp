#pragma once

#include <map>
#include <optional>

#include "base/loop.hpp"
#include "base/waiters.hpp"
#include "clients/memory_source.hpp"
#include "state/store.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::informers {

inline constexpr Duration kStaleSample = std::chrono::minutes(5);
inline constexpr Duration kSignalDeadline = std::chrono::seconds(20);

// Percent used, by node. A sample that is stale, is not a percentage, or does not name exactly one
// live node is dropped. Of several for one node, the highest counts.
std::map<state::NodeId, double> MatchSamples(const std::vector<clients::MemorySample>& samples,
                                             const state::Store& store, WallTime now);

// Keeps the latest memory samples.
class MemoryInformer {
 public:
  MemoryInformer(Loop& loop, clients::MemorySource& source, telemetry::Log log);

  // Refreshes now, and then every `interval`.
  void Start(Duration interval);

  // Answers within kSignalDeadline. After a failure, earlier samples serve until they are stale.
  void Refresh(std::stop_token stop, Callback<void> then);

  std::map<state::NodeId, double> Samples(const state::Store& store) const;
  // Of the newest sample that named a node; nothing if none has.
  std::optional<Duration> Age(const state::Store& store) const;
  // Why Samples is empty.
  std::string Problem() const;

 private:
  void End(Result<std::vector<clients::MemorySample>> samples);

  Loop& loop_;
  clients::MemorySource& source_;
  telemetry::Log log_;
  std::vector<clients::MemorySample> samples_;
  std::string error_;
  Waiters<void> waiters_;
  Scope fetch_;
  Scope scope_;
};

}  // namespace swarmctl::informers
