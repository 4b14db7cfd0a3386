#include "cmd/command_line.hpp"

#include <gmock/gmock.h>

#include "cmd/terminal.hpp"

namespace swarmctl::cmd {
namespace {

std::string UsageError(const std::vector<const char*>& arguments) {
  testing::internal::CaptureStderr();
  const int exit_code = RunCommandLine(arguments);
  auto printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(exit_code, kExitUsage);
  return printed;
}

TEST(CommandLineTest, AnUnknownCommandGetsTheNearestKnownOne) {
  EXPECT_EQ(UsageError({"swarmctl", "stauts", "--json"}),
            "unknown command \"stauts\"; did you mean \"status\"?\n"
            "Run with --help for more information.\n");
  EXPECT_THAT(UsageError({"swarmctl", "stack", "aply"}), testing::HasSubstr(R"(mean "apply"?)"));
  EXPECT_THAT(UsageError({"swarmctl", "stack", "deplyo"}), testing::HasSubstr(R"(mean "deploy"?)"));
}

TEST(CommandLineTest, TheWordHelpPrintsTheHelp) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(RunCommandLine(std::vector{"swarmctl", "help"}), kExitSuccess);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr("undrain"));
}

TEST(CommandLineTest, NoOptionAliasOrOperandIsTakenForAnUnknownCommand) {
  EXPECT_THAT(UsageError({"swarmctl", "--bogus"}), testing::HasSubstr("not expected"));
  EXPECT_THAT(UsageError({"swarmctl", "stack", "deploy", "app"}),
              testing::HasSubstr("--compose-file is required"));
}

}  // namespace
}  // namespace swarmctl::cmd
