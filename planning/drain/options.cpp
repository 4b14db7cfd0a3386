#include "planning/drain/options.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::planning {

Result<Duration> ParseDrainTimeout(std::string_view text) {
  auto timeout = ParseDuration(text);
  if (!timeout || *timeout < std::chrono::seconds(1) || *timeout > std::chrono::hours(24)) {
    return Error{Quote(text) + " is not a duration from 1s to 24h, such as 25s or 5m"};
  }
  return timeout;
}

bool Waits(const DrainOptions& options, bool by_itself) {
  return !by_itself && !options.purpose.force && options.purpose.kind != DrainPurpose::Kind::kRound;
}

Duration ChooseDrainTimeout(const DrainOptions& options, const Settings& settings, bool by_itself) {
  const auto timeout =
      options.timeout.value_or(Waits(options, by_itself) ? kDefaultWait : settings.drain_timeout);
  if (options.at_most) return std::min(timeout, settings.drain_timeout);
  if (!by_itself) return timeout;
  return std::min(timeout, std::max(settings.drain_max_timeout, settings.drain_timeout));
}

}  // namespace swarmctl::planning
