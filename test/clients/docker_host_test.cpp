#include "clients/docker_host.hpp"

#include <gmock/gmock.h>

namespace swarmctl::clients {
namespace {

TEST(DockerHost, TakesSocketsAndTcpAndNamesWhatIsWrong) {
  EXPECT_EQ(ParseDockerHost("unix:///run/d.sock", false, "")->connection.unix_socket,
            "/run/d.sock");
  EXPECT_EQ(ParseDockerHost("tcp://m1", false, "")->base_url, "http://m1:2375");
  EXPECT_EQ(ParseDockerHost("tcp://[::1]:99/", false, "")->base_url, "http://[::1]:99");
  EXPECT_THAT(ParseDockerHost("tcp://m1", true, "/none").error().message,
              testing::HasSubstr("/none/ca.pem"));
  for (const auto* bad : {"unix://", "tcp://", "tcp://m1:x", "tcp://u@m1", "http://m1"}) {
    EXPECT_FALSE(ParseDockerHost(bad, false, "")) << bad;
  }
}

}  // namespace
}  // namespace swarmctl::clients
