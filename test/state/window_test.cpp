#include "state/window.hpp"

#include <gmock/gmock.h>

namespace swarmctl::state {
namespace {

// "open", or when it next opens.
std::string StateAt(std::string_view window, std::string_view time) {
  const auto opens = Window::Parse(window).value().ClosedUntil(ParseTimestamp(time).value());
  return opens ? FormatTimestamp(*opens).substr(0, 16) : "open";
}

TEST(Window, ItsDaysAreThoseOnWhichItOpens) {
  constexpr auto kNights = "Mon-Fri 22:00-06:00 Europe/Berlin";
  EXPECT_EQ(StateAt(kNights, "2027-02-05T20:59:59Z"), "2027-02-05T21:00");  // A Friday.
  EXPECT_EQ(StateAt(kNights, "2027-02-05T21:00:00Z"), "open");
  EXPECT_EQ(StateAt(kNights, "2027-02-06T04:59:59Z"), "open");
  EXPECT_EQ(StateAt(kNights, "2027-02-06T05:00:00Z"), "2027-02-08T21:00");
  EXPECT_EQ(StateAt("sat-mon,WED 0:00-24:00", "2027-02-09T12:00:00Z"), "2027-02-10T00:00");
  EXPECT_EQ(StateAt("Sun 10:00-11:00; 18:00-19:00 Asia/Kolkata", "2027-02-07T11:00:00Z"),
            "2027-02-07T12:30");
}

TEST(Window, ItFollowsTheWallClockThroughAChangeOfTheClocks) {
  // In spring 02:00 becomes 03:00, and in autumn 03:00 becomes 02:00.
  EXPECT_EQ(StateAt("02:30-04:00 Europe/Berlin", "2027-03-28T00:00:00Z"), "2027-03-28T01:00");
  EXPECT_EQ(StateAt("02:30-04:00 Europe/Berlin", "2027-03-28T02:00:00Z"), "2027-03-29T00:30");
  EXPECT_EQ(StateAt("Sun 02:10-02:50 Europe/Berlin", "2027-03-27T00:00:00Z"), "2027-04-04T00:10");
  EXPECT_EQ(StateAt("02:10-02:50 Europe/Berlin", "2027-10-31T00:55:00Z"), "2027-10-31T01:10");
}

TEST(Window, ABadOneIsRefusedWithItsCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is not [DAYS]"},
           {"nights", "is not [DAYS]"},
           {"22:00-06:00;", "is not [DAYS]"},
           {"Mon-Fry 22:00-06:00", "\"Mon-Fry\" is not a day"},
           {"25:00-06:00", "not two times of day"},
           {"22:00", "not two times of day"},
           {"22:60-06:00", "not two times of day"},
           {"22:00-22:00", "has no length"},
           {"22:00-06:00 Europe/Atlantis", "not a time zone"},
           {"22:00-06:00 localtime", "not a time zone"},
           {"22:00-06:00 Europe/../UTC", "not a time zone"},
           {std::string(40, ';'), "32 parts at most"}}) {
    const auto window = Window::Parse(text);
    ASSERT_FALSE(window) << text;
    EXPECT_THAT(window.error().message, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace swarmctl::state
