#pragma once

#include <string>

#include "base/loop.hpp"
#include "base/result.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::api {

// A file whose modification time shows that the loop is turning.
class Heartbeat {
 public:
  static constexpr Duration kInterval = std::chrono::seconds(5);
  static constexpr Duration kStaleAfter = std::chrono::seconds(30);

  Heartbeat(Loop& loop, telemetry::Log log, std::string path);

  // Touches the file now, and at every interval.
  void Start();

  // Fails if the file is stale or missing.
  Result<void> Check() const;

 private:
  Loop& loop_;
  telemetry::Log log_;
  std::string path_;
  bool failing_ = false;  // So that a run of failures is logged once.
  Scope scope_;
};

}  // namespace swarmctl::api
