#include "state/listing.hpp"

#include <gtest/gtest.h>

namespace swarmctl::state {
namespace {

Snapshot Listed(const Snapshot& known, Version version, const Tasks& tasks) {
  Listing listing(known);
  listing.Add(Service{.id = {"web"}, .version = version});
  for (const auto& task : tasks) listing.Add(task);
  Store store;
  std::move(listing).MoveInto(store);
  return store.Snap();
}

TEST(Listing, SharesAWorkloadWithTheLastListOnlyIfNothingOfItHasChanged) {
  const Task first{.id = {"a"}, .service = {"web"}};
  const Task second{.id = {"b"}, .service = {"web"}};
  auto failed = second;
  failed.state = TaskState::kFailed;
  const auto known = Listed({}, 1, {first, second});
  EXPECT_EQ(Listed(known, 1, {first, second}).workloads, known.workloads);
  EXPECT_EQ(Listed(known, 2, {first, second}).workloads.at(0)->service.version, 2);
  for (const Tasks& tasks : std::vector<Tasks>{
           {}, {first}, {second}, {second, first}, {first, failed}, {first, second, failed}})
    EXPECT_EQ(Listed(known, 1, tasks).workloads.at(0)->tasks, tasks);
  EXPECT_EQ(known.workloads.at(0)->tasks, (Tasks{first, second}));
}

}  // namespace
}  // namespace swarmctl::state
