#include "informers/usage_informer.hpp"

namespace swarmctl::informers {

void UsageInformer::Take(const state::NodeId& node, state::UsageReport report) {
  reports_[node] = std::make_shared<const state::UsageReport>(std::move(report));
  heard_at_[node] = loop_.Now();
}

void UsageInformer::Refresh(std::stop_token stop, std::function<void()> then) {
  std::erase_if(heard_at_,
                [&](const auto& entry) { return loop_.Now() >= entry.second + kStaleReport; });
  std::erase_if(reports_, [&](const auto& entry) { return !heard_at_.contains(entry.first); });
  if (reports_.empty() && latest_->nodes.empty()) return then();
  const auto usage = std::make_shared<state::Usage>();
  loop_.Offload(
      [usage, cluster = store_.Snap(), reports = reports_, earlier = latest_,
       now = loop_.WallNow()] { *usage = planning::MatchReports(cluster, reports, *earlier, now); },
      scope_.Token(),
      [=, this] {
        latest_ = usage;
        if (!stop.stop_requested()) then();
      });
}

void UsageInformer::Fetch(std::stop_token stop, Callback<std::vector<clients::MemorySample>> then) {
  Refresh(stop, [=, this] {
    Result<std::vector<clients::MemorySample>> samples = std::vector<clients::MemorySample>();
    for (const auto& [id, percent] : planning::SamplesOf(*latest_))
      samples->push_back({id.text, percent, latest_->time});
    loop_.After({}, stop, [=] { then(samples); });
  });
}

}  // namespace swarmctl::informers
