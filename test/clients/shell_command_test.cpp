#include "clients/shell_command.hpp"

#include <gtest/gtest.h>
#include <chrono>
#include <csignal>
#include <functional>
#include <thread>

namespace swarmctl::clients {
namespace {

bool SoonHolds(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 3000 && !holds(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

TEST(ShellCommand, ASignalReachesWhatItStartedAlsoInAnotherGroup) {
  for (const auto* script : {"sleep 100 & exit 3", "bash -c 'set -m; sleep 100 &'; exit 3"}) {
    auto command = ShellCommand::Start(script, {}).value();
    ASSERT_TRUE(SoonHolds([&] { return command.ExitCode() == 3; })) << script;
    EXPECT_TRUE(command.AnyProcessLeft()) << script;
    command.Signal(SIGTERM);
    EXPECT_TRUE(SoonHolds([&] { return !command.AnyProcessLeft(); })) << script;
  }
}

}  // namespace
}  // namespace swarmctl::clients
