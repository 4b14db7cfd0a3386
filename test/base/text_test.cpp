#include "base/text.hpp"

#include <gmock/gmock.h>
#include <array>

namespace swarmctl {
namespace {

TEST(Text, PrintableDefusesTerminalControlsAndKeepsLetters) {
  EXPECT_EQ(Printable("a\x1b[2Jb\n"), "a\\x1b[2Jb\\x0a");
  EXPECT_EQ(Printable("żółć 日本"), "żółć 日本");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
}

TEST(Text, ValidUtf8ReplacesBrokenBytesOnly) {
  EXPECT_EQ(ValidUtf8("é\xff\n\xe6\x97"), "é\uFFFD\n\uFFFD\uFFFD");
}

TEST(Text, SplitKeepsEmptyParts) {
  EXPECT_THAT(Split("a,,b,", ','), testing::ElementsAre("a", "", "b", ""));
}

TEST(Text, ParseIntegerTakesTheWholeTextOrNothing) {
  EXPECT_EQ(ParseInteger("-12"), -12);
  for (const auto* bad : {"", "1 ", "1.0", "99999999999999999999"}) EXPECT_FALSE(ParseInteger(bad));
}

TEST(Text, NearestFindsTheIntendedName) {
  constexpr std::array<std::string_view, 3> kNames{"image", "labels", "replicas"};
  EXPECT_EQ(Nearest("Lables", kNames), "labels");
  EXPECT_EQ(Nearest("x", {}), std::nullopt);
}

}  // namespace
}  // namespace swarmctl
