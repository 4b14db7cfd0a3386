#pragma once

#include <map>
#include <string>

#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// How far a service has come in this run. One that is absent has not been reached.
enum class Progress { kBegun, kConverged, kFailed, kNowhere /* Converged, but on no node. */ };
using ProgressByName = std::map<std::string, Progress, std::less<>>;

// Whether what a service depends on lets it be written.
struct Gate {
  enum State { kOpen, kWaiting, kShut };

  State state = kOpen;
  // The service that it waits for, or that has failed. If it is open, a failed one that was not
  // required.
  std::string because;
};

Gate GateOf(const Step& step, const ProgressByName& progress);

}  // namespace swarmctl::stack
