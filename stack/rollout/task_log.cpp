#include "stack/rollout/task_log.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/streams.hpp"

namespace swarmctl::stack {
namespace {

constexpr std::size_t kLogLines = 10;
constexpr std::size_t kLongestLogLine = 500;
constexpr Duration kLogTimeout = std::chrono::seconds(5);

}  // namespace

std::vector<std::string> ReadLogTail(BlockingEngine& engine, const std::string& task, bool tty) {
  const auto reply = engine.CallRaw(
      {.path = fmt::format("/tasks/{}/logs", clients::PercentEncode(task)),
       .query = {{"stdout", "1"}, {"stderr", "1"}, {"tail", std::to_string(kLogLines)}},
       .timeout = kLogTimeout});
  if (!reply) return {};
  // A terminal has one stream, which comes without frames.
  const auto text = tty ? *reply : clients::SplitStreams(*reply).both;
  std::vector<std::string> lines;
  for (auto line : Split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) continue;
    lines.push_back(Printable(line.substr(0, kLongestLogLine)) +
                    (line.size() > kLongestLogLine ? "..." : ""));
    if (lines.size() > kLogLines) lines.erase(lines.begin());
  }
  return lines;
}

}  // namespace swarmctl::stack
