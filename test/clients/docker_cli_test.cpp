// Finding the Engine and the logins as Docker's CLI does. Nothing here connects to anything.

#include "clients/docker_cli.hpp"

#include <gmock/gmock.h>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "clients/base64.hpp"
#include "clients/registry_auth.hpp"
#include "clients/ssh_host.hpp"

namespace swarmctl::clients {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class DockerCli : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void Save(const std::string& name, const std::string& text) const {
    const auto path = std::filesystem::path(folder) / name;
    create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  std::string Find(Environment environment) const {
    environment["DOCKER_CONFIG"] = folder;
    const auto host = FindDockerHost(environment);
    return host ? host->base_url + host->connection.unix_socket : host.error().message;
  }

  std::string folder = testing::TempDir() + "docker-cli-XXXXXX";
};

TEST_F(DockerCli, DockerHostBeatsDockerContextBeatsTheCurrentContext) {
  const std::string id =
      "6754af9632a2745e85c293e5aac0863370d9bd3330b9938c00cadfd215227d77";  // SHA-256 of "prod".
  Save("config.json", R"({"currentContext": "prod"})");
  Save("contexts/meta/" + id + "/meta.json",
       R"({"Endpoints": {"docker": {"Host": "tcp://prod.invalid:1"}}})");
  EXPECT_EQ(Find({}), "http://prod.invalid:1");
  Save("contexts/tls/" + id + "/docker/ca.pem", "");
  EXPECT_EQ(Find({}), "https://prod.invalid:1");
  EXPECT_THAT(Find({{"DOCKER_CONTEXT", "absent"}}), HasSubstr("no Docker context \"absent\""));
  EXPECT_EQ(Find({{"DOCKER_CONTEXT", "absent"}, {"DOCKER_HOST", "own.invalid:2"}}),
            "http://own.invalid:2");
  Save("config.json", "{broken");
  EXPECT_THAT(Find({}), HasSubstr("config.json"));
}

TEST(SshCommand, PassesOnlyPlainWords) {
  EXPECT_THAT(SshCommand("ssh://me@[::1]:22/run/d.sock").value(),
              ElementsAre("ssh", "-o", "ConnectTimeout=30", "-T", "-l", "me", "-p", "22", "--",
                          "::1", "docker", "--host", "unix:///run/d.sock", "system", "dial-stdio"));
  for (const auto* url : {"ssh://", "ssh://-oOption", "ssh://me:hunter2@host", "ssh://host:0",
                          "ssh://host/a b", "ssh://host?query"}) {
    const auto command = SshCommand(url);
    ASSERT_FALSE(command) << url;
    EXPECT_THAT(command.error().message, testing::Not(HasSubstr("hunter2")));
  }
}

TEST(RegistryAuth, FindsTheLoginOfEachRegistryAndNoOther) {
  const DockerCliConfig config{.settings = ParseJson(R"({
      "auths": {"https://index.docker.io/v1/": {"auth": "dTpwOnE="},
                "https://old.invalid/v1/": {"identitytoken": "t"},
                "bad.invalid": {"auth": "!"}},
      "credHelpers": {"helped.invalid": "that-is-not-installed"}})")
                                               .value()
                                               .as_object()};
  EXPECT_EQ(
      RegistryAuth(config, "docker.io").value(),
      EncodeBase64(
          R"({"username":"u","password":"p:q","serveraddress":"https://index.docker.io/v1/"})"));
  EXPECT_EQ(RegistryAuth(config, "old.invalid").value(),
            EncodeBase64(R"({"identitytoken":"t","serveraddress":"old.invalid"})"));
  EXPECT_EQ(RegistryAuth(config, "old.invalid:5000").value(), "");
  EXPECT_FALSE(RegistryAuth(config, "bad.invalid"));
  EXPECT_THAT(RegistryAuth(config, "helped.invalid").error().message,
              HasSubstr("docker-credential-that-is-not-installed"));
}

TEST(RegistryAuth, ALoginInTheEnvironmentComesFirstUnlessAnyOfItIsMalformed) {
  const auto read = [](const std::string& text) {
    auto config =
        ReadDockerCliConfig({{"DOCKER_CONFIG", "/nonexistent"}, {"DOCKER_AUTH_CONFIG", text}})
            .value();
    config.settings = ParseJson(R"({"credHelpers": {"a.invalid": "that-is-not-installed"},
                                    "auths": {"b.invalid": {"identitytoken": "t"}}})")
                          .value()
                          .as_object();
    return config;
  };
  const auto good = read(R"({"auths": {"a.invalid": {"auth": "dTpw"}}})");
  EXPECT_EQ(good.warning, "");
  EXPECT_EQ(RegistryAuth(good, "a.invalid").value(),
            EncodeBase64(R"({"username":"u","password":"p","serveraddress":"a.invalid"})"));
  EXPECT_EQ(RegistryAuth(good, "b.invalid").value(),
            EncodeBase64(R"({"identitytoken":"t","serveraddress":"b.invalid"})"));
  for (const auto* text : {R"({"auths": {"a.invalid": {"auth": "dTpw"}}, "credsStore": "x"})",
                           R"({"auths": {"a.invalid": {"auth": "dTpw", "email": "e"}}})",
                           R"({"auths": {"a.invalid": {"auth": "dTpw"}, "c": {"auth": "dXU="}}})",
                           R"({"auths": {"a.invalid": {"auth": "dTpw"}}} {})", "dTpw"}) {
    const auto bad = read(text);
    EXPECT_TRUE(bad.logins.empty()) << text;
    EXPECT_THAT(bad.warning, testing::AllOf(HasSubstr("DOCKER_AUTH_CONFIG is ignored"),
                                            testing::Not(HasSubstr("dTpw"))));
  }
}

}  // namespace
}  // namespace swarmctl::clients
