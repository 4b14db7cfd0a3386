#include <gmock/gmock.h>
#include <filesystem>

#include "base/file.hpp"
#include "cmd/ui/address.hpp"
#include "cmd/ui/page_routes.hpp"

namespace swarmctl::cmd::ui {
namespace {

class PageRoutesTest : public testing::Test {
 protected:
  api::Response Ask(std::string target, std::string host = "127.0.0.1:8080",
                    std::string method = "GET") {
    return ServePage(site_, {.method = std::move(method),
                             .target = std::move(target),
                             .peer = "127.0.0.1",
                             .host = std::move(host)});
  }

  std::vector<std::int64_t> polls_;
  Site site_{{"127.0.0.1", 8080}, "0123abcd", [this](std::int64_t since) {
               polls_.push_back(since);
               return json::object{{"revision", 9}};
             }};
};

TEST_F(PageRoutesTest, ServesEachFileAsItIsInTheRepository) {
  const std::map<std::string, std::string> types = {
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/"}};
  for (const auto& entry : std::filesystem::directory_iterator("cmd/ui/page")) {
    SCOPED_TRACE(entry.path());
    const auto response = Ask("/0123abcd/" + entry.path().filename().string());
    if (const auto type = types.find(entry.path().extension()); type != types.end()) {
      EXPECT_EQ(response.body, ReadFile(entry.path(), 1U << 20U).value());
      EXPECT_THAT(response.content_type, testing::StartsWith(type->second));
    } else {
      EXPECT_EQ(response.status, 404);
    }
  }
  EXPECT_THAT(Ask("/0123abcd/").body, testing::StartsWith("<!doctype html>"));
  EXPECT_THAT(polls_, testing::IsEmpty());
}

TEST_F(PageRoutesTest, NothingIsServedOrReadWithoutTheWholeToken) {
  for (const auto* target : {"", "/", "//", "/state", "/main.js", "/0123abc/state", "*",
                             "/0123abcde/state", "/0123ABCD/", "x/0123abcd/", "/?/0123abcd/"}) {
    const auto response = Ask(target);
    EXPECT_EQ(response.status, 403) << target;
    EXPECT_THAT(response.body, testing::Not(testing::HasSubstr(site_.token)));
  }
  EXPECT_THAT(polls_, testing::IsEmpty());
}

TEST_F(PageRoutesTest, AnswersOnlyToItsOwnHostName) {
  for (const auto* host : {"", "example.invalid:8080", "127.0.0.1.example.invalid", "127.0.0.2",
                           "localhost.example.invalid:8080", "[::1]:8080", "["}) {
    EXPECT_EQ(Ask("/0123abcd/state", host).status, 403) << host;
  }
  EXPECT_THAT(polls_, testing::IsEmpty());
  for (const auto* host : {"127.0.0.1:8080", "127.0.0.1", "LocalHost:9000"}) {
    EXPECT_EQ(Ask("/0123abcd/state", host).status, 200) << host;
  }
}

TEST_F(PageRoutesTest, RefusesEveryMethodThatCouldWrite) {
  for (const auto* method : {"POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
    EXPECT_EQ(Ask("/0123abcd/state", "localhost", method).status, 405) << method;
  }
  EXPECT_THAT(polls_, testing::IsEmpty());
}

TEST_F(PageRoutesTest, PassesOnTheRevisionThatThePageHas) {
  EXPECT_EQ(Ask("/0123abcd/state?since=7").body, "{\"revision\":9}\n");
  EXPECT_EQ(Ask("/0123abcd/state").status, 200);
  EXPECT_EQ(Ask("/0123abcd/state?since=soon").status, 400);
  EXPECT_THAT(polls_, testing::ElementsAre(7, 0));
}

TEST_F(PageRoutesTest, AddsTheFinalSlashAndKnowsNoFolders) {
  const auto response = Ask("/0123abcd");
  EXPECT_EQ(response.status, 307);
  EXPECT_THAT(response.headers, testing::Contains(testing::Pair("Location", "/0123abcd/")));
  EXPECT_EQ(Ask("/0123abcd/../page/main.js").status, 404);
}

TEST_F(PageRoutesTest, EveryAnswerConfinesTheBrowser) {
  for (const auto* target : {"/0123abcd/", "/0123abcd/state", "/0123abcd/none", "/"}) {
    EXPECT_THAT(Ask(target).headers,
                testing::IsSupersetOf<testing::Matcher<clients::Pairs::value_type>>(
                    {testing::Pair("Content-Security-Policy",
                                   testing::StartsWith("default-src 'none'; script-src 'self';")),
                     testing::Pair("Referrer-Policy", "no-referrer"),
                     testing::Pair("Cache-Control", "no-store")}));
  }
}

TEST(PageAddressTest, GivesAUrlThatTheServerAnswersTo) {
  for (const auto& [text, host] :
       std::map<std::string, std::string>{{":80", "127.0.0.1:80"},
                                          {"localhost:0", "127.0.0.1:0"},
                                          {"192.0.2.1:80", "192.0.2.1:80"},
                                          {"[0:0::1]:80", "[::1]:80"},
                                          {"0.0.0.0:80", "127.0.0.1:80"},
                                          {"[::]:80", "127.0.0.1:80"}}) {
    const auto address = ParsePageAddress(text).value();
    EXPECT_EQ(PageUrl(address, "t"), "http://" + host + "/t/");
    EXPECT_TRUE(IsOwnHost(address, host)) << text;
  }
}

TEST(PageAddressTest, RefusesWhatIsNotAnAddressAndAPort) {
  for (const auto* text :
       {"", "8080", "127.0.0.1", ":65536", ":-1", "::1:80", "laptop:80", "[:1"}) {
    EXPECT_FALSE(ParsePageAddress(text)) << text;
  }
}

TEST(PageAddressTest, OnEveryAddressItStillRefusesNames) {
  EXPECT_TRUE(IsOwnHost({"0.0.0.0", 80}, "192.0.2.1:80"));
  EXPECT_FALSE(IsOwnHost({"0.0.0.0", 80}, "example.invalid:80"));
  EXPECT_FALSE(IsOwnHost({"192.0.2.1", 80}, "localhost:80"));
}

}  // namespace
}  // namespace swarmctl::cmd::ui
