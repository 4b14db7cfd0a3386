#include "api/heartbeat.hpp"

#include <gmock/gmock.h>
#include <unistd.h>
#include <filesystem>

#include "test/support/sim_loop.hpp"

namespace swarmctl::api {
namespace {

using namespace std::chrono_literals;

class HeartbeatTest : public testing::Test {
 protected:
  ~HeartbeatTest() override { std::filesystem::remove_all(folder); }

  const std::string folder = testing::TempDir() + "heartbeat-" + std::to_string(getpid());
  test::SimLoop loop;
  int errors = 0;
  Heartbeat heartbeat{loop, telemetry::Log([this](const auto&) { ++errors; }), folder + "/beat"};
};

TEST_F(HeartbeatTest, IsFreshOnlyWhileTheLoopTurns) {
  std::filesystem::create_directory(folder);
  heartbeat.Start();
  loop.RunFor(2min);
  EXPECT_TRUE(heartbeat.Check());
  loop.JumpWallClock(31s);  // Time passes, and no handler runs.
  EXPECT_EQ(heartbeat.Check().error().message, "the heartbeat is 31s old");
  loop.RunFor(Heartbeat::kInterval);
  EXPECT_TRUE(heartbeat.Check());
  EXPECT_EQ(errors, 0);
}

TEST_F(HeartbeatTest, AnUnwritablePathIsUnhealthyAndLoggedOnce) {
  heartbeat.Start();
  loop.RunFor(1min);
  EXPECT_FALSE(heartbeat.Check());
  EXPECT_EQ(errors, 1);
  std::filesystem::create_directory(folder);
  loop.RunFor(Heartbeat::kInterval);
  EXPECT_TRUE(heartbeat.Check());
}

}  // namespace
}  // namespace swarmctl::api
