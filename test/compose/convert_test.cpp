#include <fmt/core.h>
#include <type_traits>

#include "compose/image.hpp"
#include "test/compose/helpers.hpp"

namespace swarmctl::compose {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

static_assert(!std::is_convertible_v<UnresolvedStack, Stack>);

TEST(Convert, GivesEachKeyItsField) {
  const std::string sections =
      "volumes: {data: {driver: nfs}, shared: {external: true}}\n"
      "networks: {z: {name: a}, b: , host: {external: true}}\n"
      "secrets: {b: {external: true}, a: {external: {name: z}}}";
  const std::vector<std::array<std::string, 3>> cases = {
      {R"(command: 'a "b c" d\ e "" #f')", ".Args", R"(["a","b c","d e",""])"},
      {R"(command: "é \'b c\' \\'")", ".Args", R"(["é","b c","'"])"},
      {"entrypoint: [sh, 1]", ".Command", R"(["sh","1"])"},
      {"environment: [A1=2, A=1, A=yes, HOST, UNSET]", ".Env",
       R"(["A1=2","A=yes","HOST=h","UNSET"])"},
      {"environment: {A: true, B: 22:22}", ".Env", R"(["A=true","B=22:22"])"},
      {"user: 1000", ".User", R"("1000")"},
      {"labels: ", ".Labels", R"({"com.docker.stack.namespace":"demo"})"},
      {"extra_hosts: [b:1.1.1.1, 'a=[::1]']", ".Hosts", R"(["1.1.1.1 b","::1 a"])"},
      {"cap_add: [kill], cap_drop: [CAP_KILL, chown]", ".CapabilityDrop", R"(["CAP_CHOWN"])"},
      {"cap_add: [kill, all]", ".CapabilityAdd", R"(["ALL"])"},
      {"ulimits: {nproc: 5, core: {soft: 0, hard: -1}}", ".Ulimits",
       R"([{"Name":"core","Hard":-1,"Soft":0},{"Name":"nproc","Hard":5,"Soft":5}])"},
      {"healthcheck: {test: ok, interval: 1m}", ".Healthcheck",
       R"({"Test":["CMD-SHELL","ok"],"Interval":60000000000})"},
      {"healthcheck: {disable: true, retries: 3}", ".Healthcheck", R"({"Test":["NONE"]})"},
      {"init: false", ".Init", "false"},
      {"stop_grace_period: 0s", ".StopGracePeriod", "0"},
      {"tty: false", ".TTY", "null"},
      {"", ".Privileges", "{}"},
      {"", "TaskTemplate.Placement", "{}"},
      {"", "TaskTemplate.Resources", "{}"},
      {"", "EndpointSpec", "{}"},
      {"", "TaskTemplate.Networks", R"([{"Target":"demo_default","Aliases":["web"]}])"},
      {"networks: {z: {aliases: [x]}, b: , host: }", "TaskTemplate.Networks",
       R"([{"Aliases":["x","web"],"Target":"a"},{"Target":"demo_b","Aliases":["web"]},)"
       R"({"Target":"host"}])"},
      {"restart: on-failure:3", "TaskTemplate.RestartPolicy",
       R"({"Condition":"on-failure","MaxAttempts":3})"},
      {"deploy: {replicas: 0}", "Mode", R"({"Replicated":{"Replicas":0}})"},
      {"deploy: {mode: replicated-job, replicas: '2'}", "Mode",
       R"({"ReplicatedJob":{"MaxConcurrent":2,"TotalCompletions":2}})"},
      {"deploy: {update_config: {}}", "UpdateConfig", R"({"Parallelism":1})"},
      {"deploy: {update_config: {parallelism: 0}}", "UpdateConfig", R"({"Parallelism":0})"},
      {"deploy: {resources: {limits: {cpus: 0.07, memory: 1.5GB}}}", "TaskTemplate.Resources",
       R"({"Limits":{"NanoCPUs":70000000,"MemoryBytes":1610612736}})"},
      {"ports: ['0.0.0.0:90-91:80-81/UDP', {target: 5}]", "EndpointSpec.Ports",
       R"([{"TargetPort":5},)"
       R"({"Protocol":"udp","TargetPort":80,"PublishedPort":90,"PublishMode":"ingress"},)"
       R"({"Protocol":"udp","TargetPort":81,"PublishedPort":91,"PublishMode":"ingress"}])"},
      {R"(volumes: ['../a:/a:ro,rshared', '~/b:/b', 'C:\c:C:\d', /e])", ".Mounts",
       R"([{"Type":"bind","Source":"/a","Target":"/a","ReadOnly":true,)"
       R"("BindOptions":{"Propagation":"rshared"}},)"
       R"({"Type":"bind","Source":"/home/u/b","Target":"/b"},)"
       R"({"Type":"bind","Source":"C:\\c","Target":"C:\\d"},{"Type":"volume","Target":"/e"}])"},
      {"volumes: ['shared:/s', 'data:/d:nocopy']", ".Mounts",
       R"([{"Type":"volume","Source":"shared","Target":"/s","VolumeOptions":{}},)"
       R"({"Type":"volume","Source":"demo_data","Target":"/d","VolumeOptions":{"NoCopy":true,)"
       R"("DriverConfig":{"Name":"nfs"},"Labels":{"com.docker.stack.namespace":"demo"}}}])"},
      {"secrets: [a, {source: b, target: t, uid: 1, mode: 0400}]", ".Secrets",
       R"([{"File":{"Name":"t","UID":"1","GID":"0","Mode":256},"SecretName":"b"},)"
       R"({"File":{"Name":"a","UID":"0","GID":"0","Mode":292},"SecretName":"z"}])"},
  };
  for (const auto& [keys, path, expected] : cases) {
    const auto stack =
        ConvertUnresolved(ManifestOf({Web(keys, sections)}, {{"HOST", "h"}, {"HOME", "/home/u"}}));
    ASSERT_TRUE(stack) << stack.error().message;
    EXPECT_EQ(At(*stack, path), expected) << keys;
    EXPECT_THAT(stack->warnings, IsEmpty()) << keys;
  }
}

TEST(Convert, WarnsWhereDockerWouldDeployAnotherValue) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"environment: {A: 0755}", ".Env", R"(["A=0755"])"},
      {"environment: {A: 1.10}", ".Env", R"(["A=1.10"])"},
      {"environment: {A: 2024-01-02}", ".Env", R"(["A=2024-01-02"])"},
      {"environment: [S=]", ".Env", R"(["S="])"},
      {"user: '${S:?must-be-set}'", ".User", R"("s")"},
      {"user: $S-suffix more", ".User", R"("s-suffix more")"},
      {"user: '${U:-${S}}'", ".User", R"("s")"},
      {"oom_score_adj: 5", ".OomScoreAdj", "5"},
      {"volumes: ['v:/v']", ".Mounts",
       R"([{"Type":"volume","Source":"v","Target":"/v","VolumeOptions":{}}])"},
  };
  for (const auto& [keys, path, expected] : cases) {
    const auto stack =
        ConvertUnresolved(ManifestOf({Web(keys, "volumes: {v: {external: true}}")}, {{"S", "s"}}));
    ASSERT_TRUE(stack) << stack.error().message;
    EXPECT_EQ(At(*stack, path), expected);
    EXPECT_THAT(stack->warnings, ElementsAre(HasSubstr("docker stack deploy"))) << keys;
  }
}

TEST(Convert, WarnsOfKeysWithNoEffect) {
  for (const auto* keys :
       {"tmpfs: /t", "networks: {default: {ipv4_address: 10.0.0.2}}", "depends_on: {db: {}}",
        "privileged: true", "restart: 'no'", "volumes: ['/a:/a:z']",
        "restart: always, deploy: {restart_policy: {}}"}) {
    EXPECT_THAT(ConvertUnresolved(ManifestOf({Web(keys)})).value().warnings,
                ElementsAre(HasSubstr("no effect")))
        << keys;
  }
}

TEST(Convert, RefusesAndNamesTheCause) {
  const std::vector<std::array<std::string, 2>> cases = {
      {Web("ports: ['127.0.0.1:80:80']"), "every address"},
      {Web("ports: ['80-82:90-91']"), "differ in length"},
      {Web("ports: [70000]"), "up to 65535"},
      {Web("ports: [80, 80]"), "repeats"},
      {Web("command: a 'b"), "never closed"},
      {Web("volumes: ['a::b']"), "[SOURCE:]TARGET"},
      {Web("volumes: [{target: /a}]"), "\"type\" is missing"},
      {Web("volumes: ['/a:/b:nocopy']"), "do not go with"},
      {Web("deploy: {mode: global, replicas: 1}"), "cannot have replicas"},
      {Web("deploy: {replicas: -1}"), "0 or more"},
      {Web("deploy: {resources: {limits: {memory: '1,5G'}}}"), "a size"},
      {Web("healthcheck: {test: a, disable: true}"), "not both"},
      {Web("mem_limit: 1g"), "deploy.resources"},
      {Web("replicas: 1"), "under deploy"},
      {Web("env_file: absent"), "cannot read /app/absent"},
      {Web("secrets: [a, {source: a}]", "secrets: {a: {external: true}}"), "another secret"},
      {Web("", "secrets: {a: {environment: UNSET}}"), "is not set"},
      {Web("", "configs: {a: {}}"), "exactly one of"},
      {Web("", "volumes: {a: {external: true, driver: b}}"), "external volume"},
      {Web("networks: [a, b]", "networks: {a: {name: n}, b: {name: n, internal: true}}"),
       "also defines"},
      {"services: {web: {build: .}}", "needs an image"},
      {"services: {web: {image: Nginx}}", "lower case"},
      {"services: {wéb: {image: a}}", "ASCII"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(ErrorOf(ManifestOf({text})), HasSubstr(cause));
}

TEST(Convert, ReportsEveryErrorWithItsPlaceAndTheNearestKey) {
  const auto errors = ErrorOf(ManifestOf({R"(services:
  web:
    image: app
    enviroment: []
    networks: [bakc]
    deploy:
      replicas: many
networks: {back: }
)",
                                          "services:\n  web:\n    user: ${U:?who}\n"}));
  EXPECT_THAT(
      Split(errors, '\n'),
      ElementsAre(
          R"(1.yml:4: services.web.enviroment: unknown key "enviroment"; did you mean "environment"?)",
          R"(1.yml:5: services.web.networks.bakc: "bakc" is not defined under top-level networks; )"
          R"(did you mean "back"?)",
          R"(1.yml:7: services.web.deploy.replicas: expected a whole number, 0 or more, not "many")",
          "2.yml:3: services.web.user: the variable U needs a value: who"));
}

TEST(Convert, GivesTheSameBytesWhateverTheOrderOfKeys) {
  const auto bytes = [](const std::string& text) {
    std::string all;
    const auto stack = ConvertUnresolved(ManifestOf({text})).value();
    for (const auto& service : stack.services) all += ToJsonText(service.spec);
    return all;
  };
  EXPECT_EQ(bytes("services: {a: {image: x, labels: {p: 1, q: 2}, user: u}, b: {image: y}}"),
            bytes("services: {b: {image: y}, a: {user: u, labels: [q=2, p=1], image: x}}"));
}

TEST(Convert, MakesOnlyUsedNetworksButEverySecretAndConfig) {
  const auto stack =
      ConvertUnresolved(ManifestOf({Web("networks: [used, outer]",
                                        "networks: {used: , idle: , outer: {external: true}}\n"
                                        "secrets: {s: {environment: S}}\nconfigs: {c: {file: c}}")},
                                   {{"S", "hunter2"}}, {{"/app/c", "a\r\n"}}))
          .value();
  EXPECT_THAT(stack.networks, ElementsAre(testing::Field(&Resource::name, "demo_used")));
  EXPECT_THAT(stack.external_networks, ElementsAre("outer"));
  EXPECT_EQ(stack.configs.at(0).data, "a\r\n");
  EXPECT_EQ(stack.secrets.at(0).data, "hunter2");
  EXPECT_FALSE(stack.secrets[0].spec.contains("Data"));
}

Target TargetWith(const json::object& labels, const std::string& api = "1.50") {
  return {api, [labels](DataKind, const std::string& name) -> std::optional<Resolved> {
            if (name == "absent") return std::nullopt;
            return Resolved{"id-" + name, name + ".v2", labels};
          }};
}

TEST(Resolve, GivesIdsAndTheResolversNames) {
  const auto manifest = ManifestOf(
      {Web("credential_spec: {config: c}", "configs: {c: {environment: C}}")}, {{"C", "data"}});
  const auto stack = Convert(manifest, TargetWith({})).value();
  EXPECT_EQ(At(stack, ".Configs"),
            R"([{"Runtime":{},"ConfigName":"demo_c.v2","ConfigID":"id-demo_c"}])");
  EXPECT_EQ(At(stack, ".Privileges.CredentialSpec.Config"), R"("id-demo_c")");
  EXPECT_EQ(stack.configs.at(0).name, "demo_c.v2");

  const auto absent = ManifestOf({Web("secrets: [absent]", "secrets: {absent: {external: true}}")});
  EXPECT_THAT(Convert(absent, TargetWith({})).error().message, HasSubstr("does not exist"));
}

TEST(Resolve, RefusesWhatAnOlderApiWouldDrop) {
  const std::vector<std::pair<std::string, int>> cases = {
      {"sysctls: [a=1]", 40},
      {"deploy: {placement: {max_replicas_per_node: 1}}", 40},
      {"cap_drop: [ALL]", 41},
      {"ulimits: {core: 0}", 41},
      {"deploy: {resources: {limits: {pids: 9}}}", 41},
      {"deploy: {mode: global-job}", 41},
      {"healthcheck: {start_interval: 1s}", 44},
      {"oom_score_adj: 1", 46},
  };
  for (const auto& [keys, minor] : cases) {
    const auto manifest = ManifestOf({Web(keys)});
    EXPECT_TRUE(Convert(manifest, TargetWith({}, fmt::format("1.{}", minor)))) << keys;
    const auto older = Convert(manifest, TargetWith({}, fmt::format("1.{}", minor - 1)));
    ASSERT_FALSE(older) << keys;
    EXPECT_THAT(older.error().message,
                AllOf(HasSubstr("1.yml:1: services.web."), HasSubstr("drop")));
  }
}

TEST(Resolve, KeepsProtectedObjectsToTheirOwnStack) {
  for (const auto& text : {Web("secrets: [t]", "secrets: {t: {external: true}}"),
                           Web("", "configs: {c: {name: theirs, environment: C}}")}) {
    auto manifest = ManifestOf({text}, {{"C", "data"}});
    json::object labels{{"swarmctl.protected", "true"}};
    EXPECT_THAT(Convert(manifest, TargetWith(labels)).error().message, HasSubstr("protected"));
    labels[kNamespaceLabel] = "demo";
    EXPECT_TRUE(Convert(manifest, TargetWith(labels)));
    manifest.name = "swarmctl";
    EXPECT_FALSE(Convert(manifest, TargetWith(labels)));
  }
}

TEST(Policy, AllowsOnlyWhatItLists) {
  const auto allow = ParseAllow({"policy.yml",
                                 "host_paths: [/srv/app/]\nnetworks: [proxy]\n"
                                 "secrets: [tls]\nvolumes: [media]\nconfigs:"});
  const auto volume = [](const std::string& options) {
    return Web("volumes: ['vol:/v']", "volumes: {vol: {" + options + "}}");
  };
  const std::vector<std::pair<std::string, bool>> cases = {
      {Web("volumes: ['/srv/app:/a', '/srv//app/x/../y:/b']"), true},
      {Web("volumes: ['/srv/application:/a']"), false},
      {Web("volumes: ['/srv/app/../../etc:/a']"), false},
      {Web("volumes: ['./here:/a']"), false},
      {Web("volumes: ['/srv/app/{{.Node.ID}}:/a']"), false},
      {volume(""), true},
      {volume("driver_opts: {o: bind, device: /srv/app/x}"), true},
      {volume("driver_opts: {type: nfs, o: 'ro,rbind', device: //etc}"), false},
      {volume("driver_opts: {o: bind, device: etc}"), false},
      {volume("driver_opts: {type: ext4, device: /dev/sda}"), false},
      {volume("driver_opts: {type: overlay, o: 'lowerdir=/srv/app:/etc'}"), false},
      {volume("driver_opts: {type: cifs, device: //server/share}"), true},
      {volume("name: media"), true},
      {volume("name: other_data"), false},
      {volume("external: true"), false},
      {Web("networks: [proxy]", "networks: {proxy: {external: true}}"), true},
      {Web("", "networks: {default: {external: true, name: host}}"), false},
      {Web("secrets: [tls]", "secrets: {tls: {external: true}}"), true},
      {Web("configs: [tls]", "configs: {tls: {external: true}}"), false},
      {Web("env_file: inside"), true},
      {Web("env_file: ../outside"), false},
  };
  for (const auto& [text, allowed] : cases) {
    auto manifest = ManifestOf({text}, {}, {{"/app/inside", ""}, {"/outside", ""}});
    EXPECT_EQ(ErrorOf(manifest), "(accepted)") << "with no policy";
    manifest.allow = allow.value();
    EXPECT_THAT(ErrorOf(manifest), HasSubstr(allowed ? "(accepted)" : "policy")) << text;
  }
}

TEST(Policy, RefusesAMistakeInItself) {
  EXPECT_THAT(ParseAllow({"p", "hostpaths: []\nhost_paths: [srv]"}).error().message,
              AllOf(HasSubstr("did you mean \"host_paths\""), HasSubstr("absolute")));
}

TEST(SameImage, NormalisesOnlyTheWantedSide) {
  const auto digest = "@sha256:" + std::string(64, 'a');
  EXPECT_TRUE(SameImage("nginx", "nginx:latest"));
  EXPECT_TRUE(SameImage("nginx", "nginx:latest" + digest));
  EXPECT_TRUE(SameImage("docker.io/library/nginx:1.25", "nginx:1.25"));
  EXPECT_TRUE(SameImage("localhost:5000/a", "localhost:5000/a:latest"));
  EXPECT_TRUE(SameImage("nginx" + digest, "nginx" + digest));
  EXPECT_FALSE(SameImage("nginx", "nginx" + digest));
  EXPECT_FALSE(SameImage("nginx", "nginx"));
  EXPECT_FALSE(SameImage("nginx:1.25", "docker.io/library/nginx:1.25"));
  EXPECT_FALSE(SameImage("nginx:1" + digest, "nginx:1"));
  EXPECT_FALSE(SameImage("nginx:1" + digest, "nginx:1@sha256:" + std::string(64, 'b')));
}

TEST(ParseImage, RefusesMalformedReferences) {
  for (const auto* text :
       {"", "a:", "a b", "a//b", "-a", "a___b", "a@sha256:12", "a.b:x/c", "a:.1"}) {
    EXPECT_FALSE(ParseImage(text)) << text;
  }
}

}  // namespace
}  // namespace swarmctl::compose
