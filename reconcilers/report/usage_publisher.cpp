#include "reconcilers/report/usage_publisher.hpp"

#include <algorithm>
#include <cmath>

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kLongestUnconfirmed = std::chrono::minutes(2);
// Every manager keeps the last 10,000 writes in its Raft log. Urgent changes may take 10 kB a
// second. Drift never ends in a large cluster, so it gets 100 bytes a second, beyond the size of a
// small cluster's record.
constexpr Duration kUrgentUsagePerByte = std::chrono::microseconds(100);
constexpr Duration kDriftingUsagePerByte = std::chrono::milliseconds(10);
constexpr std::int64_t kSmallUsageBytes = 4096;
constexpr Duration kLongestDrift = std::chrono::minutes(10);

constexpr double kUrgentMemoryPoints = 5;
constexpr double kLargeServiceBytes = 64 << 20;

bool FarApart(double before, double after, double share, double least) {
  return std::abs(before - after) > share * before + least;
}

bool UseDiffers(const state::Use& before, const state::Use& after) {
  return FarApart(before.memory_bytes, after.memory_bytes, 0.1, 4 << 20) ||
         FarApart(before.cpus, after.cpus, 0.25, 0.25);
}

UsageChange CompareNodes(const state::Usage::OfNode& before, const state::Usage::OfNode& after) {
  const auto points = std::max(std::abs(before.memory_percent - after.memory_percent),
                               std::abs(before.expected_percent - after.expected_percent));
  if (points >= kUrgentMemoryPoints) return UsageChange::kUrgent;
  const bool differs = points >= 2 || std::abs(before.cpu_percent - after.cpu_percent) >= 10 ||
                       UseDiffers(before.use, after.use);
  return differs ? UsageChange::kDrift : UsageChange::kNone;
}

state::OwnConfig ConfigNamed(const std::vector<state::OwnConfig>& configs, std::string_view name) {
  const auto found = std::ranges::find(configs, name, &state::OwnConfig::name);
  return found == configs.end() ? state::OwnConfig{.name = std::string(name)} : *found;
}

}  // namespace

UsageChange CompareUsage(const state::Usage& published, const state::Usage& now) {
  if (published.nodes.size() != now.nodes.size()) return UsageChange::kUrgent;
  auto change = UsageChange::kNone;
  for (const auto& [id, node] : now.nodes) {
    const auto before = published.nodes.find(id);
    if (before == published.nodes.end()) return UsageChange::kUrgent;
    change = std::max(change, CompareNodes(before->second, node));
  }
  for (const auto& [id, service] : now.services) {
    const auto before = published.services.find(id);
    const bool fresh = before == published.services.end();
    if (fresh && service.weight * static_cast<double>(service.tasks) >= kLargeServiceBytes)
      return UsageChange::kUrgent;
    if (fresh || before->second.tasks != service.tasks ||
        UseDiffers(before->second.each, service.each))
      change = std::max(change, UsageChange::kDrift);
  }
  return change;
}

void UsagePublisher::Offer(std::shared_ptr<const state::Usage> usage) {
  const auto now = loop_.Now();
  const auto change = CompareUsage(*published_, *usage);
  const bool write = (change == UsageChange::kUrgent && now >= next_urgent_write_) ||
                     (change == UsageChange::kDrift && now >= next_drift_write_);
  if (!write && (usage->nodes.empty() || now < confirmed_at_ + kLongestUnconfirmed)) return;
  cluster_.ListOwnConfigs(state::kUsageLabel, scope_.Reset(), [=, this](const auto& configs) {
    if (!configs) return;
    const auto figures = ConfigNamed(*configs, state::kUsageConfig);
    const bool stored =
        JsonView(figures.record)["time"].Text() == FormatTimestamp(published_->time);
    if (write || !stored) return WriteFigures(figures, usage);
    Confirm(ConfigNamed(*configs, state::kUsageConfirmationConfig), usage->time);
  });
}

void UsagePublisher::WriteFigures(const state::OwnConfig& config,
                                  std::shared_ptr<const state::Usage> usage) {
  if (!config.unreadable.empty()) return;
  const auto record = EncodeUsage(*usage);
  const auto bytes = std::ssize(ToJsonText(record));
  const auto now = loop_.Now();
  next_urgent_write_ = now + std::min(kLongestUnconfirmed, kUrgentUsagePerByte * bytes);
  next_drift_write_ =
      now + std::min(kLongestDrift, kDriftingUsagePerByte * (bytes - kSmallUsageBytes));
  writer_.WriteConfig(config, state::kUsageLabel, record, scope_.Token(),
                      [this, now, usage = std::move(usage)](const Result<void>& written) {
                        if (!written) return;
                        published_ = usage;
                        confirmed_at_ = now;
                      });
}

void UsagePublisher::Confirm(const state::OwnConfig& config, WallTime time) {
  if (!config.unreadable.empty()) return;
  writer_.WriteConfig(config, state::kUsageLabel, EncodeUsageConfirmation(*published_, time),
                      scope_.Token(), [this, now = loop_.Now()](const Result<void>& written) {
                        if (written) confirmed_at_ = now;
                      });
}

}  // namespace swarmctl::reconcilers
