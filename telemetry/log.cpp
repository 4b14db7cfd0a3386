#include "telemetry/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <array>
#include <memory>

#include "base/text.hpp"
#include "base/time.hpp"

namespace swarmctl::telemetry {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warn", "error"};

}  // namespace

std::optional<Level> ParseLevel(std::string_view name) {
  if (EqualsIgnoringCase(name, "warning")) return Level::kWarn;
  for (std::size_t i = 0; i < kLevelNames.size(); ++i) {
    if (EqualsIgnoringCase(name, kLevelNames[i])) return static_cast<Level>(i);
  }
  return std::nullopt;
}

LogSink StdoutSink(Level least) {
  auto logger =
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stdout_sink_mt>());
  logger->set_pattern("%v");
  logger->flush_on(spdlog::level::info);
  return [logger, least](const LogLine& line) {
    if (line.level < least) return;
    json::object entry{{"time", FormatTimestamp(std::chrono::system_clock::now())},
                       {"level", kLevelNames.at(static_cast<std::size_t>(line.level))},
                       {"msg", line.message},
                       {"subsystem", line.subsystem}};
    entry.insert(line.fields.begin(), line.fields.end());
    logger->log(spdlog::level::info, spdlog::string_view_t(ValidUtf8(ToJsonText(entry))));
  };
}

}  // namespace swarmctl::telemetry
