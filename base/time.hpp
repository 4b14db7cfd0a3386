#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace swarmctl {

using Duration = std::chrono::nanoseconds;
// Deadlines use Time. WallTime can jump, so it only dates what other processes will read.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

// Go's syntax: "45s", "1h30m", "1.5h", "-2ms", "0". At most about 292 years.
Result<Duration> ParseDuration(std::string_view text);

// The same syntax, rounded down to milliseconds: "1h30m", "2.5s", "250ms".
std::string FormatDuration(Duration duration);

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// RFC 3339. Years before 1970 or after 2200, such as Go's zero time, give nothing.
std::optional<WallTime> ParseTimestamp(std::string_view text);

// RFC 3339 in UTC, with milliseconds.
std::string FormatTimestamp(WallTime time);

}  // namespace swarmctl
