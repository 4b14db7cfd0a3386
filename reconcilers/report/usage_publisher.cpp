#include "reconcilers/report/usage_publisher.hpp"

#include <algorithm>
#include <cmath>

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kLongestUnwritten = std::chrono::minutes(2);
// Every manager writes each version into its Raft log. This allows 10 kB a second.
constexpr Duration kUsageIntervalPerByte = std::chrono::microseconds(100);

bool LooksTheSame(const state::Usage& one, const state::Usage& other) {
  const auto near = [](const state::Use& a, const state::Use& b) {
    return std::abs(a.memory_bytes - b.memory_bytes) <= 0.02 * a.memory_bytes + (1 << 20) &&
           std::abs(a.cpus - b.cpus) <= 0.1 * a.cpus + 0.05;
  };
  return std::ranges::equal(one.nodes, other.nodes,
                            [&](auto& a, auto& b) {
                              return a.first == b.first && near(a.second.use, b.second.use);
                            }) &&
         std::ranges::equal(one.services, other.services, [&](auto& a, auto& b) {
           return a.first == b.first && a.second.tasks == b.second.tasks &&
                  near(a.second.each, b.second.each);
         });
}

}  // namespace

void UsagePublisher::Offer(std::shared_ptr<const state::Usage> usage) {
  const auto now = loop_.Now();
  const bool old = !usage->nodes.empty() && now >= published_at_ + kLongestUnwritten;
  if (now < next_write_ || (!old && LooksTheSame(*published_, *usage))) return;
  cluster_.ReadOwnConfig(
      state::kUsageConfig, state::kUsageLabel, scope_.Reset(),
      [=, this](const Result<state::OwnConfig>& config) {
        if (!config || !config->unreadable.empty()) return;
        const auto record = EncodeUsage(*usage);
        next_write_ = now + std::min(kLongestUnwritten,
                                     kUsageIntervalPerByte * std::ssize(ToJsonText(record)));
        writer_.WriteConfig(*config, state::kUsageLabel, record, scope_.Token(),
                            [=, this](const Result<void>& written) {
                              if (!written) return;
                              published_ = usage;
                              published_at_ = now;
                            });
      });
}

}  // namespace swarmctl::reconcilers
