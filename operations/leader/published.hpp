#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "operations/config/variables.hpp"
#include "stack/live/reading.hpp"
#include "state/usage.hpp"

namespace swarmctl::cmd {

// Reads what the leading controller publishes in Swarm, through any manager. Nothing here writes.

// These two give kNotFound if no controller has ever led this Swarm.
Result<state::OwnConfig> ReadStatusConfig(stack::BlockingEngine& engine);
// The JSON of `swarmctl status`.
Result<json::object> ReadPublishedStatus(stack::BlockingEngine& engine);

// Empty if no agent has reported lately.
Result<state::Usage> ReadPublishedUsage(stack::BlockingEngine& engine);

// `environment`, with the leader's value for each planning variable that it does not set itself. A
// plan made on a laptop then agrees with the controller. Without a published status it is
// unchanged.
Result<Environment> WithLeadersSettings(stack::BlockingEngine& engine, Environment environment);
// The same in two steps. The record is empty if none can be read from an Engine that answers.
Result<json::object> ReadLeadersRecord(stack::BlockingEngine& engine);
Environment WithSettings(JsonView published, Environment environment);

class EventReader {
 public:
  // The lines of `swarmctl events --json` that earlier calls have not given, the oldest first.
  Result<std::vector<json::object>> Next(stack::BlockingEngine& engine);

 private:
  std::int64_t page_ = 0;  // The newest page of the history that was seen; 0 before the first call.
  WallTime created_;       // Of that page.
  std::int64_t last_ = 0;  // The number of the last event given.
};

}  // namespace swarmctl::cmd
