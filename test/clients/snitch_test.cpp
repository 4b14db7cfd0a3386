#include "clients/snitch.hpp"

#include <gmock/gmock.h>

#include "test/clients/scripted_transport.hpp"

namespace swarmctl::clients {
namespace {

using namespace std::chrono_literals;

class SnitchTest : public testing::Test {
 protected:
  test::SimLoop loop;
  test::ScriptedTransport vendor{loop};
  telemetry::Metrics metrics;
  std::vector<std::string> logged;
  telemetry::Log log{[this](const telemetry::LogLine& line) {
    logged.push_back(std::string(line.message) + ToJsonText(line.fields));
  }};
  Snitch snitch{loop, vendor, log, metrics, {"https://snitch.invalid/capability", 100s}};
};

TEST_F(SnitchTest, ChecksInOnGainingLeadershipAndEveryIntervalUntilLosingIt) {
  loop.RunFor(150s);
  snitch.SetLeader(true);
  loop.RunFor(250s);
  snitch.SetLeader(false);
  loop.RunFor(600s);
  snitch.SetLeader(true);
  EXPECT_THAT(vendor.seconds, testing::ElementsAre(150, 250, 350, 1000));
}

TEST_F(SnitchTest, AFailureIsCountedAndRetriedWellWithinTheInterval) {
  vendor.response = {500};
  snitch.SetLeader(true);
  loop.RunFor(59s);
  vendor.response.reset();
  loop.RunFor(2s);
  vendor.response = {202};
  loop.RunFor(140s);
  EXPECT_THAT(vendor.seconds, testing::ElementsAre(0, 5, 15, 35, 60, 95, 195));
  EXPECT_THAT(metrics.Text(), testing::HasSubstr(R"(checkins_total{result="failure"} 5)"));
  EXPECT_THAT(metrics.Text(), testing::HasSubstr(R"(checkins_total{result="success"} 2)"));
  EXPECT_THAT(logged, testing::Contains(testing::HasSubstr("status 500")));
  EXPECT_THAT(logged, testing::Not(testing::Contains(testing::HasSubstr("capability"))));
}

TEST_F(SnitchTest, AnEmptyUrlDisablesItWithOneLogLine) {
  Snitch disabled(loop, vendor, log, metrics, {});
  disabled.SetLeader(true);
  loop.RunFor(3h);
  EXPECT_TRUE(vendor.requests.empty());
  EXPECT_THAT(logged, testing::ElementsAre(testing::HasSubstr("disabled")));
}

}  // namespace
}  // namespace swarmctl::clients
