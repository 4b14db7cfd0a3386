#include "base/time.hpp"

#include <gmock/gmock.h>

namespace swarmctl {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ReadsGoSyntax) {
  EXPECT_EQ(ParseDuration("1h30m").value(), 90min);
  EXPECT_EQ(ParseDuration("1.5s").value(), 1500ms);
  EXPECT_EQ(ParseDuration(".25h").value(), 15min);
  EXPECT_EQ(ParseDuration("-2ms").value(), -2ms);
  EXPECT_EQ(ParseDuration("3µs").value(), 3us);
  EXPECT_EQ(ParseDuration("0").value(), 0s);
}

TEST(Duration, RefusesTheRestByName) {
  for (const auto* bad : {"", "45", "s", "1d", "1 s", ".s", "1h-3m", "9999999h"}) {
    ASSERT_FALSE(ParseDuration(bad)) << bad;
    EXPECT_THAT(ParseDuration(bad).error().message, testing::HasSubstr(bad));
  }
}

TEST(Duration, PrintsWhatItReads) {
  for (const auto* text : {"0s", "250ms", "2.5s", "1m", "1h30m", "2h1.001s", "-45s"}) {
    EXPECT_EQ(FormatDuration(ParseDuration(text).value()), text);
  }
}

TEST(Timestamp, HonoursZonesAndFractions) {
  EXPECT_EQ(FormatTimestamp(*ParseTimestamp("2024-03-01T01:00:00.123456789+02:00")),
            "2024-02-29T23:00:00.123Z");
  for (const auto* bad : {"0001-01-01T00:00:00Z", "2023-02-29T00:00:00Z", "2024-01-01T00:00:00",
                          "2024-01-01T-1:00:00Z", "2024-01-01T1x:00:00Z", "2024-01-01T24:00:00Z"}) {
    EXPECT_FALSE(ParseTimestamp(bad)) << bad;
  }
}

}  // namespace
}  // namespace swarmctl
