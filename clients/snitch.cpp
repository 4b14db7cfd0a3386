#include "clients/snitch.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::clients {
namespace {

prometheus::Counter& CheckInCounter(telemetry::Metrics& metrics, const std::string& result) {
  return metrics.Counter("swarmctl_snitch_checkins_total", "Check-ins with Dead Man's Snitch.",
                         {{"result", result}});
}

}  // namespace

Snitch::Snitch(Loop& loop, Transport& transport, telemetry::Log log, telemetry::Metrics& metrics,
               SnitchOptions options)
    : loop_(loop),
      transport_(transport),
      log_(std::move(log)),
      options_(std::move(options)),
      successes_(CheckInCounter(metrics, "success")),
      failures_(CheckInCounter(metrics, "failure")) {
  if (options_.url.empty()) log_.Info("snitch disabled; SWARMCTL_SNITCH_URL is not set");
}

void Snitch::SetLeader(bool leader) {
  term_.Reset();
  if (leader && !options_.url.empty()) CheckIn(FirstRetry());
}

Duration Snitch::FirstRetry() const {
  return std::min<Duration>(std::chrono::seconds(5), options_.interval / 4);
}

void Snitch::CheckIn(Duration retry) {
  const auto next_due = loop_.Now() + options_.interval;
  const auto on_answer = [this, retry, next_due](const Result<HttpResponse>& response) {
    if (response && response->Ok()) {
      successes_.Increment();
      log_.Info("snitch checked in");
      return loop_.After(std::max(next_due - loop_.Now(), Duration::zero()), term_.Token(),
                         [this] { CheckIn(FirstRetry()); });
    }
    failures_.Increment();
    const auto cause =
        response ? fmt::format("status {}", response->status) : response.error().message;
    log_.Warn("snitch check-in failed", {{"error", cause}, {"retry_in", FormatDuration(retry)}});
    loop_.After(retry, term_.Token(),
                [this, retry] { CheckIn(std::min(retry * 2, options_.interval / 4)); });
  };
  transport_.Send({.url = options_.url, .most_bytes = 1UL << 20U}, term_.Token(), on_answer);
}

}  // namespace swarmctl::clients
