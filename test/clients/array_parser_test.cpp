#include "clients/array_parser.hpp"

#include <gmock/gmock.h>

namespace swarmctl::clients {
namespace {

Result<std::vector<std::string>> ParseInPieces(std::string_view text, std::size_t size) {
  std::vector<std::string> ids;
  ArrayParser parser([&](JsonView element) -> Result<void> {
    ids.push_back(element["ID"].String());
    return {};
  });
  for (std::size_t at = 0; at < text.size(); at += size) parser.Write(text.substr(at, size));
  if (const auto finished = parser.Finish(); !finished) return finished.error();
  return ids;
}

TEST(ArrayParser, GivesTheSameElementsWhereverTheTextIsCut) {
  constexpr std::string_view kText = R"( [ {"ID":"a],{\"","N":[1,{}]} , {"ID":"b"},{}] )";
  for (std::size_t size = 1; size <= kText.size(); ++size) {
    EXPECT_THAT(ParseInPieces(kText, size).value(), testing::ElementsAre("a],{\"", "b", ""))
        << size;
  }
}

TEST(ArrayParser, ATruncatedOrStrangeReplyIsNeverAShortList) {
  for (const auto* text :
       {"", "null", "{}", "[{}", "[{},", "[{},]", "[1]", "[{}{}]", "[]x", "[{]"}) {
    EXPECT_FALSE(ParseInPieces(text, 3)) << text;
  }
}

}  // namespace
}  // namespace swarmctl::clients
