#pragma once

#include "base/loop.hpp"
#include "planning/settings.hpp"
#include "state/store.hpp"
#include "state/usage.hpp"

namespace swarmctl::reconcilers {

// How many workers `plan --shrink` would call removable, as of the last relist.
class ShrinkGauge {
 public:
  ShrinkGauge(Loop& loop, const planning::Settings& settings) : loop_(loop), settings_(settings) {}

  // Plans on the pool, unless the last plan is still being made.
  void Refresh(const state::Store& store, std::shared_ptr<const state::Usage> usage);
  std::size_t Count() const { return count_; }

 private:
  Loop& loop_;
  const planning::Settings& settings_;
  std::size_t count_ = 0;
  bool planning_ = false;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
