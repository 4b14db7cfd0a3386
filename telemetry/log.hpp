#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json.hpp"

namespace swarmctl::telemetry {

enum class Level { kDebug, kInfo, kWarn, kError };

std::optional<Level> ParseLevel(std::string_view name);

struct LogLine {
  Level level;
  std::string_view subsystem;
  // A constant, since alerts match on it. All that varies goes in the fields.
  std::string_view message;
  const json::object& fields;
};

using LogSink = std::function<void(const LogLine&)>;

// One JSON object a line on stdout, flushed at once.
LogSink StdoutSink(Level least);

class Log {
 public:
  explicit Log(LogSink sink, std::string subsystem = "main")
      : sink_(std::move(sink)), subsystem_(std::move(subsystem)) {}

  Log For(std::string subsystem) const { return Log(sink_, std::move(subsystem)); }

  void Debug(std::string_view message, const json::object& fields = {}) const {
    sink_({Level::kDebug, subsystem_, message, fields});
  }
  void Info(std::string_view message, const json::object& fields = {}) const {
    sink_({Level::kInfo, subsystem_, message, fields});
  }
  void Warn(std::string_view message, const json::object& fields = {}) const {
    sink_({Level::kWarn, subsystem_, message, fields});
  }
  void Error(std::string_view message, const json::object& fields = {}) const {
    sink_({Level::kError, subsystem_, message, fields});
  }

 private:
  LogSink sink_;
  std::string subsystem_;
};

}  // namespace swarmctl::telemetry
