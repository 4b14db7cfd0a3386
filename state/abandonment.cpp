#include "state/abandonment.hpp"

#include <algorithm>
#include <array>

namespace swarmctl::state {
namespace {

// Labels hold these, so a sentence that changes must still be read as its reason.
constexpr auto kAbandonments = std::to_array<std::string_view>({
    "",
    "cancelled",
    "the leader changed while its replacement was starting",
    "its rollout found no room",
    "the service was scaled meanwhile",
    "the service was updated meanwhile",
    "its owner replaced the spec meanwhile",
    "a placement change would restart it, as after a new registry credential",
    "interrupted before it began",
    "its tasks changed places meanwhile",
    "Swarm did not replace the task",
    "the node that it was to go back to takes no tasks",
    "Swarm did not take it back to its node",
    "the new task landed on the source",
    "the new task was not ready in time",
    "Swarm kept marking the wrong task",
    "the task did not leave",
    "the old task had to stop before the new one was ready",
});

}  // namespace

std::string Abandonment::Text() const {
  if (reason == Reason::kTaskFailed) return task_error;
  return std::string(kAbandonments.at(static_cast<std::size_t>(reason)));
}

Abandonment Abandonment::FromText(std::string_view text) {
  const auto* found = std::ranges::find(kAbandonments, text);
  if (found == kAbandonments.end()) return {.task_error = std::string(text)};
  return {static_cast<Reason>(found - kAbandonments.begin())};
}

}  // namespace swarmctl::state
