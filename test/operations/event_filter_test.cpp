#include "operations/inspect/events.hpp"

#include <gtest/gtest.h>

namespace swarmctl::operations {
namespace {

TEST(EventFilterTest, EachPartThatIsSetMustMatch) {
  using std::chrono::hours;
  const WallTime now(hours(500'000));
  const state::HistoryEntry move{.time = now - hours(2),
                                 .details = {{"service", "web"}, {"from", "w1,w10"}, {"to", "w2"}}};
  const auto admits = [&](const EventFilter& filter) { return filter.Admits(move, now); };
  EXPECT_TRUE(admits({}));
  EXPECT_TRUE(admits({hours(3), "web", "w10"}));
  EXPECT_TRUE(admits({.node = "w2"}));
  EXPECT_FALSE(admits({hours(1), "web", "w10"}));
  EXPECT_FALSE(admits({.service = "we"}));
  EXPECT_FALSE(admits({.node = "w"}));
}

}  // namespace
}  // namespace swarmctl::operations
