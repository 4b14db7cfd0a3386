#pragma once

#include "base/loop.hpp"
#include "clients/memory_source.hpp"
#include "planning/balance/measured_use.hpp"

namespace swarmctl::informers {

// Keeps each agent's latest report. It is the memory source of phases 2 and 3, unless another is
// set.
class UsageInformer final : public clients::MemorySource {
 public:
  // A report that is older counts as none.
  static constexpr Duration kStaleReport = std::chrono::minutes(1);

  UsageInformer(Loop& loop, const state::Store& store) : loop_(loop), store_(store) {}

  void Take(const state::NodeId& node, state::UsageReport report);

  // Matches the reports with the store's tasks, on the pool. With no agent, it calls `then` at
  // once.
  void Refresh(std::stop_token stop, std::function<void()> then);
  // As of the last Refresh. Never null.
  const std::shared_ptr<const state::Usage>& Latest() const { return latest_; }

  void Fetch(std::stop_token stop, Callback<std::vector<clients::MemorySample>> then) override;

 private:
  Loop& loop_;
  const state::Store& store_;
  planning::Reports reports_;
  std::map<state::NodeId, Time> heard_at_;
  std::shared_ptr<const state::Usage> latest_ = std::make_shared<state::Usage>();
  Scope scope_;
};

}  // namespace swarmctl::informers
