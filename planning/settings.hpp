#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "state/local_data.hpp"
#include "state/window.hpp"

namespace swarmctl::planning {

enum class RebalanceStrategy { kMinimal, kForceUpdate };
enum class DrainStrategy { kStartFirst, kSwarm };
enum class Phase { kNoSignal = 1, kUntilEven = 2, kHottestOnly = 3 };
enum class Turns { kOff, kWorkers, kAll };

// docs/reference/configuration.md describes each of these. The values here are the defaults.
struct Settings {
  // These two are not variables.
  std::string engine_name = "the Docker Engine";  // For messages.
  // Keeps a filter well inside the limits that proxies put on a URL. The simulation lowers it.
  std::size_t services_per_read = 100;

  DrainStrategy drain_strategy = DrainStrategy::kStartFirst;
  Duration drain_timeout = std::chrono::seconds(45);
  Duration drain_max_timeout = std::chrono::minutes(10);

  RebalanceStrategy rebalance_strategy = RebalanceStrategy::kMinimal;
  Duration boot_quiescence = std::chrono::seconds(300);
  Duration poll_interval = std::chrono::seconds(30);
  Duration stabilization_delay = std::chrono::seconds(60);
  Duration service_delay = std::chrono::seconds(5);
  bool trigger_on_join = true;
  bool trigger_on_return = false;
  int max_in_flight = 4;
  Duration move_timeout = std::chrono::minutes(5);
  bool allow_interruption = false;
  bool dry_run = false;

  Phase phase = Phase::kNoSignal;
  int max_hot_nodes = 2;
  Duration signal_lag = std::chrono::minutes(2);
  double variance_threshold = 25;

  Turns turns = Turns::kWorkers;
  Duration turn_interval = std::chrono::hours(12);
  Duration turn_timeout = std::chrono::minutes(15);
  std::optional<Duration> reap_after;

  bool trigger_on_imbalance = false;
  Duration imbalance_delay = std::chrono::minutes(10);
  std::optional<state::Window> window;
  std::optional<int> max_moves_per_hour;
  bool agent_is_signal = false;  // The phase is 2 or 3, and no other source is set.

  state::DataRules data;
  std::int64_t copy_limit = 0;  // Bytes a second. Zero for none.
  std::string image;            // For temporary services. If empty, that of our own service.
};

}  // namespace swarmctl::planning
