#include "stack/apply/gate.hpp"

namespace swarmctl::stack {

Gate GateOf(const Step& step, const ProgressByName& progress) {
  Gate gate;
  for (const auto& [name, condition, required] : step.after) {
    const auto reached = progress.find(name);
    const bool waits = condition != compose::Dependency::kStarted;
    if (reached == progress.end() || (waits && reached->second == Progress::kBegun)) {
      gate = {Gate::kWaiting, name};
    } else if (reached->second == Progress::kFailed ||
               (waits && reached->second == Progress::kNowhere)) {
      if (required) return {Gate::kShut, name};
      if (gate.state == Gate::kOpen) gate.because = name;
    }
  }
  return gate;
}

}  // namespace swarmctl::stack
