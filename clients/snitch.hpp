#pragma once

#include <string>

#include "base/loop.hpp"
#include "clients/http.hpp"
#include "telemetry/log.hpp"
#include "telemetry/metrics.hpp"

namespace swarmctl::clients {

struct SnitchOptions {
  std::string url;  // Empty turns it off. Whoever knows it can check in, so it is never logged.
  Duration interval = std::chrono::hours(1);
};

// Checks in with Dead Man's Snitch while this instance leads. It runs on the main loop, so a
// wedged loop falls silent.
class Snitch {
 public:
  Snitch(Loop& loop, Transport& transport, telemetry::Log log, telemetry::Metrics& metrics,
         SnitchOptions options);

  // Gaining leadership checks in at once.
  void SetLeader(bool leader);

 private:
  // If this one fails, the next comes after `retry`.
  void CheckIn(Duration retry);
  Duration FirstRetry() const;

  Loop& loop_;
  Transport& transport_;
  telemetry::Log log_;
  SnitchOptions options_;
  prometheus::Counter& successes_;
  prometheus::Counter& failures_;
  Scope term_;
};

}  // namespace swarmctl::clients
