#include "state/history.hpp"

#include <gtest/gtest.h>

#include "state/labels.hpp"

namespace swarmctl::state {
namespace {

// Writes all that waits, as the controller would, and gives the largest page's size.
std::size_t StoreAll(History& history) {
  std::size_t largest = 0;
  for (int writes = 0; history.AnyWaiting() && writes < 1000; ++writes) {
    const auto number = history.NextPageToWrite();
    const auto text = SealRecord(EncodePage(history.Filled(number)));
    largest = std::max(largest, text.size());
    history.PutPage(number, DecodePage({.record = OpenRecord(kEventsLabel, text).value()}));
  }
  EXPECT_FALSE(history.AnyWaiting());
  return largest;
}

TEST(HistoryTest, AHugeOrBrokenEntryIsCutToFit) {
  const json::array texts(500, json::string(5000, '\x01'));
  History history;
  for (int n = 0; n < 20; ++n) {
    history.Add({.id = std::to_string(n),
                 .message = "\xff" + std::string(100'000, '"'),
                 .details = {{"report", {{"status", "degraded"}, {"warnings", texts}}}}});
  }
  EXPECT_LE(StoreAll(history), HistoryPage::kMostBytes);
  ASSERT_EQ(history.All().size(), 20);
  EXPECT_EQ(JsonView(history.All().back()->details)["report"]["status"].Text(), "degraded");
}

TEST(HistoryTest, AnEntryToldAgainKeepsItsPlaceAndIsNotSentAgain) {
  History history;
  history.Add({.id = "a", .message = "first", .warning = true, .unsent = true});
  for (int n = 0; n < 500; ++n) history.Add({.id = std::to_string(n)});
  StoreAll(history);
  history.MarkSent("a");
  StoreAll(history);

  history.Add({.id = "a", .message = "first", .warning = true, .unsent = true});
  EXPECT_FALSE(history.AnyWaiting());
  history.Add({.id = "a", .message = "later", .warning = true, .unsent = true});
  StoreAll(history);
  ASSERT_EQ(history.All().size(), 501);
  EXPECT_EQ(history.All().front()->message, "later");
  EXPECT_FALSE(history.All().front()->unsent);
}

TEST(HistoryTest, CorrectionsCannotGrowAPagePastItsBound) {
  History history;
  for (const auto& message : {std::string(), std::string(900, 'x')}) {
    for (int n = 0; n < 500; ++n) history.Add({.id = std::to_string(n), .message = message});
    EXPECT_LE(StoreAll(history), HistoryPage::kMostBytes);
  }
  EXPECT_EQ(history.All().size(), 500);
}

}  // namespace
}  // namespace swarmctl::state
