// Timing and decoding. The tests in test/e2e run both sources against servers.

#include <gmock/gmock.h>
#include <unistd.h>
#include <fstream>

#include "clients/cloud_monitoring_source.hpp"
#include "clients/prometheus_source.hpp"
#include "test/clients/scripted_transport.hpp"

namespace swarmctl::clients {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

class MemorySourceTest : public testing::Test {
 protected:
  MemorySourceTest() { metadata.response = {200, {}, R"({"access_token":"t","expires_in":600})"}; }

  Result<std::vector<MemorySample>> Fetch(MemorySource& source) {
    std::optional<Result<std::vector<MemorySample>>> result;
    source.Fetch({}, [&](auto answer) { result.emplace(std::move(answer)); });
    EXPECT_FALSE(result) << "the callback ran before the call returned";
    EXPECT_TRUE(loop.RunUntil([&] { return result.has_value(); }));
    return result.value();
  }

  std::string Failure(MemorySource& source) {
    const auto result = Fetch(source);
    return result ? "" : result.error().message;
  }

  test::SimLoop loop;
  test::ScriptedTransport server{loop};
  test::ScriptedTransport metadata{loop};
  PrometheusSource prometheus{loop, server, {"http://prometheus.invalid", R"(up{a="&"})"}};
  CloudMonitoringSource google{
      loop, server, metadata, telemetry::Log([](const auto&) {}), {R"(a" OR "b)", "project"}};
};

TEST_F(MemorySourceTest, PrometheusValuesAreTextAndMayNotBeNumbers) {
  server.response = {200, {}, R"({"status":"success","data":{"resultType":"vector","result":[
      {"metric":{"instance":"w1:9100"},"value":[1700000000.5,"4.25e+01"]},
      {"metric":{"instance":"w2"},"value":[1e300,"+Inf"]},
      {"metric":{"instance":"w3"},"histogram":[]},
      {"metric":{},"value":[1700000000,"1"]}]}})"};
  EXPECT_THAT(Fetch(prometheus).value(),
              ElementsAre(FieldsAre("w1:9100", 42.5, WallTime(1700000000500ms)),
                          FieldsAre("w2", testing::IsNan(), WallTime()),
                          FieldsAre("w3", testing::IsNan(), WallTime())));
  EXPECT_EQ(server.requests.at(0).url,
            "http://prometheus.invalid/api/v1/query?query=up%7Ba%3D%22%26%22%7D");
}

TEST_F(MemorySourceTest, PrometheusErrorsSayWhatToChange) {
  server.response = {400, {}, R"({"status":"error","error":"parse error"})"};
  EXPECT_EQ(Failure(prometheus), R"(Prometheus answered 400: "parse error")");
  server.response = {200, {}, "<html>"};
  EXPECT_THAT(Failure(prometheus), HasSubstr("no query result"));
  server.response->body = R"({"status":"success","data":{"resultType":"scalar"}})";
  EXPECT_THAT(Failure(prometheus), HasSubstr("not an instant vector"));
  server.response->body = R"({"status":"success","data":{"resultType":"vector","result":[{}]}})";
  EXPECT_THAT(Failure(prometheus), HasSubstr(R"(the label "instance")"));
  EXPECT_EQ(server.requests.size(), 4) << "none of these is worth a retry";
}

TEST_F(MemorySourceTest, PrometheusCredentialsAreReadForEachQuery) {
  const auto path = testing::TempDir() + "credentials-" + std::to_string(getpid());
  PrometheusSource bearer(loop, server, {.token_file = path});
  PrometheusSource basic(loop, server, {.basic_auth_file = path});
  EXPECT_THAT(Failure(bearer), HasSubstr(path));
  std::ofstream(path) << " \n";
  EXPECT_THAT(Failure(bearer), HasSubstr("is empty"));
  std::ofstream(path) << "a\nX-Other: b";
  EXPECT_THAT(Failure(bearer), HasSubstr("more than one line"));
  std::ofstream(path) << "token\n";
  EXPECT_THAT(Failure(basic), HasSubstr("USER:PASSWORD"));
  Failure(bearer);
  std::ofstream(path) << "me:pass\n";
  Failure(basic);
  unlink(path.c_str());
  ASSERT_EQ(server.requests.size(), 2);
  EXPECT_EQ(server.requests[0].headers, (Pairs{{"Authorization", "Bearer token"}}));
  EXPECT_EQ(server.requests[1].headers, (Pairs{{"Authorization", "Basic bWU6cGFzcw=="}}));
}

TEST_F(MemorySourceTest, AServerThatHangsGetsThreeTriesWithBackoff) {
  server.response.reset();
  EXPECT_EQ(Fetch(google).error().kind, ErrorKind::kTimeout);
  EXPECT_THAT(server.seconds, ElementsAre(0, 5.5, 11.5));
}

TEST_F(MemorySourceTest, TheGoogleTokenIsKeptUntilAMinuteBeforeItExpires) {
  server.response = {200, {}, "{}"};
  for (const auto wait : {0s, 539s, 1s, 1s}) {
    loop.RunFor(wait);
    EXPECT_TRUE(Fetch(google).value().empty());
  }
  EXPECT_THAT(metadata.seconds, ElementsAre(0, 540));
}

TEST_F(MemorySourceTest, TheGroupNameStaysTextInTheFilter) {
  Failure(google);
  EXPECT_THAT(server.requests.at(0).url, HasSubstr(PercentEncode(R"(group="a\" OR \"b")")));
}

TEST_F(MemorySourceTest, EndlessPagingIsCutOff) {
  server.response = {200, {}, R"({"nextPageToken":"again"})"};
  EXPECT_THAT(Failure(google), HasSubstr("over 100 pages"));
}

}  // namespace
}  // namespace swarmctl::clients
