// include, extends, profiles and their like. test_compose_peer.py compares the results with
// Compose's own; these tests are about errors, limits and the policy.

#include <fmt/core.h>

#include "test/compose/helpers.hpp"

namespace swarmctl::compose {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string AllSaidOf(const Manifest& manifest) {
  const auto stack = ConvertUnresolved(manifest);
  if (!stack) return "error: " + stack.error().message;
  std::string said;
  for (const auto& warning : stack->warnings) said += "warning: " + warning;
  return said;
}

TEST(FurtherFiles, ACycleIsAnErrorWithItsPath) {
  EXPECT_EQ(ErrorOf(ManifestOf(
                {"include: [a.yml]"}, {},
                {{"/app/a.yml", "include: [b/b.yml]"}, {"/app/b/b.yml", "include: [../a.yml]"}})),
            "/app/b/b.yml:1: include[0].path[0]: this is a cycle: /app/a.yml -> /app/b/b.yml -> "
            "/app/a.yml");
  EXPECT_THAT(ErrorOf(ManifestOf({"services: {a: {extends: b}, b: {extends: a}}"})),
              HasSubstr("this is a cycle: a in 1.yml -> b in 1.yml -> a in 1.yml"));
  EXPECT_THAT(ErrorOf(ManifestOf(
                  {Web("extends: {file: a.yml, service: a}")}, {},
                  {{"/app/a.yml", "services: {a: {extends: {file: ./a.yml, service: a}}}"}})),
              EndsWith("this is a cycle: a in /app/a.yml -> a in /app/a.yml"));
}

TEST(FurtherFiles, AnErrorNamesItsOwnFileAndCause) {
  const Variables disk = {{"/app/a.yml", "services:\n  a: {image: a, usr: x}"},
                          {"/app/text", "a: ["},
                          {"/app/bad.env", "A='open"}};
  for (const auto& [text, cause] : std::vector<std::array<std::string, 2>>{
           {"include: [a.yml]", R"(/app/a.yml:2: services.a.usr: unknown key "usr")"},
           {Web("extends: {file: a.yml, service: a}"), "/app/a.yml:2: services.a.usr"},
           {Web("extends: {file: a.yml, service: b}"), R"(/app/a.yml has no service "b")"},
           {Web("extends: {file: a.yml}"), R"("service" is missing)"},
           {"include: [absent.yml]", "cannot read /app/absent.yml"},
           {"include: [text]", "not valid YAML"},
           {"include: [{path: []}]", "names no file"},
           {"include: a.yml", "expected a list"},
           {"include: [{path: a.yml, env_file: absent}]", "cannot read /app/absent"},
           {"include: [{path: a.yml, env_file: bad.env}]", "never closed"},
           {"include: ['oci://registry.example/app']", "only local files"},
           {Web("env_file: [{path: absent}]"), "cannot read /app/absent"},
           {Web("env_file: [{path: text, format: json}]"), "expected raw"},
           {Web("", "configs: {c: {content: a, file: text}}"), "exactly one of"},
           {Web("", "secrets: {s: {content: a}}"), R"(unknown key "content")"}}) {
    EXPECT_THAT(ErrorOf(ManifestOf({text}, {}, disk)), HasSubstr(cause)) << text;
  }
}

TEST(FurtherFiles, ThePolicyCoversThemAndWhatTheyHold) {
  const Variables disk = {{"/etc/a.yml", "services: {a: {image: a}}"},
                          {"/etc/vars", "A=1"},
                          {"/app/bind.yml", "services: {a: {image: a, volumes: ['./:/host']}}"},
                          {"/app/data.yml", "secrets: {s: {file: ../etc/vars}}"}};
  for (const auto& text :
       {std::string("include: [../etc/a.yml]"), Web("extends: {file: /etc/a.yml, service: a}"),
        std::string("include: [{path: data.yml, env_file: /etc/vars}]"),
        std::string("include: [{path: bind.yml, project_directory: /}]"),
        std::string("include: [data.yml]"), Web("extends: {file: bind.yml, service: a}"),
        Web("env_file: [{path: /etc/absent, required: false}]")}) {
    auto manifest = ManifestOf({text}, {}, disk);
    EXPECT_EQ(ErrorOf(manifest), "(accepted)") << text;
    manifest.allow = Allow();
    EXPECT_THAT(ErrorOf(manifest), HasSubstr("policy")) << text;
  }
}

TEST(FurtherFiles, TheLimitsCoverThem) {
  Variables disk = {{"/app/large.yml", std::string(kLargestFile + 1, ' ')}, {"/app/wide20", "{}"}};
  std::string chain = "services:\n";
  for (int i = 0; i < 70; ++i) {
    disk[fmt::format("/app/deep{}", i)] = fmt::format("include: [deep{}]", i + 1);
    disk.emplace(fmt::format("/app/wide{}", i), fmt::format("include: [wide{0}, wide{0}]", i + 1));
    chain += fmt::format("  s{}: {{extends: s{}}}\n", i, i + 1);
  }
  std::string copies =
      fmt::format("services:\n  base: {{image: a, user: {}}}\n", std::string(4 << 20, 'u'));
  for (int i = 0; i < 70; ++i) copies += fmt::format("  s{}: {{extends: base}}\n", i);
  for (const auto& [text, cause] :
       std::vector<std::array<std::string, 2>>{{"include: [large.yml]", "larger than"},
                                               {"include: [deep0]", "deeper than 64"},
                                               {chain, "deeper than 64"},
                                               {"include: [wide0]", "more than 1000 files"},
                                               {copies, "add more than"}}) {
    EXPECT_THAT(ErrorOf(ManifestOf({text}, {}, disk)), HasSubstr(cause));
  }
}

TEST(FurtherFiles, ANameThatIsDefinedTwiceGetsAWarningUnlessBothAgree) {
  const Variables disk = {{"/app/a.yml", Web("user: a", "networks: {n: {}}")}};
  EXPECT_EQ(AllSaidOf(ManifestOf({Web("", "networks: {n: {}}\ninclude: [a.yml]")}, {}, disk)),
            "warning: 1.yml:1: services.web: /app/a.yml:1 defines this too; they are merged, and "
            "this one wins");
}

TEST(Profiles, AnInactiveServiceNeedsNoDataAndCannotBeDependedOn) {
  const std::string debug =
      "  debug: {image: d, profiles: [debug], secrets: [key]}\n"
      "secrets: {key: {environment: UNSET}}";
  auto manifest = ManifestOf({"services:\n  web: {image: w}\n" + debug});
  manifest.profiles = {"debgu"};
  const auto stack = ConvertUnresolved(manifest).value();
  EXPECT_THAT(stack.inactive_services, ElementsAre("demo_debug"));
  EXPECT_THAT(stack.warnings, ElementsAre(R"(no service has the profile "debgu")"));
  EXPECT_THAT(ErrorOf(ManifestOf({"services:\n  web: {image: w, depends_on: [debug]}\n" + debug})),
              HasSubstr(R"(the profile "debug", which is not active)"));
}

TEST(DependsOn, WhatTheFirstReleaseTookIsStillTaken) {
  for (const auto& [value, warning] : std::vector<std::array<std::string, 2>>{
           {"[absent]", "no such service"},
           {"{db: service_healthy}", "write {condition"},
           {"{db: {condition: service_healty}}", R"(did you mean "service_healthy")"},
           {"{db: {conditon: service_healthy}}", R"(did you mean "condition")"},
           {"{db: {restart: true}}", "restart has no effect"},
           {"{db: {condition: service_completed_successfully}}", "replicated-job"}}) {
    EXPECT_THAT(AllSaidOf(ManifestOf(
                    {"services: {db: {image: d}, web: {image: w, depends_on: " + value + "}}"})),
                AllOf(HasSubstr(warning), Not(HasSubstr("error"))));
  }
}

TEST(ComposeKeys, AreNamedAsSuchAndNeverAsTypos) {
  for (const auto& text :
       {Web("pull_policy: always"), Web("platform: linux/arm64"), Web("post_start: []"),
        Web("cpus: 1"), Web("ports: [{target: 80, app_protocol: http}]"),
        Web("networks: {default: {priority: 1}}"), Web("", "models: {}"),
        Web("deploy: {resources: {reservations: {devices: []}}}"),
        Web("", "networks: {default: {enable_ipv6: true}}"),
        Web("", "networks: {default: {ipam: {config: [{gateway: 10.0.0.1}]}}}")}) {
    EXPECT_THAT(AllSaidOf(ManifestOf({text})),
                AllOf(HasSubstr("is a Compose key"), Not(HasSubstr("did you mean"))))
        << text;
  }
  EXPECT_THAT(ErrorOf(ManifestOf({Web("ports: [{target: 80, host_ip: 127.0.0.1}]")})),
              HasSubstr("every address"));
  EXPECT_THAT(ErrorOf(ManifestOf({Web("banana: 1")})), EndsWith(R"(unknown key "banana")"));
  EXPECT_THAT(ErrorOf(ManifestOf({Web("networks: [front]", "networks: {db: {}}")})),
              EndsWith("under top-level networks"));
}

TEST(FileModes, InQuotesOrFromAVariableAreOctal) {
  for (const auto* mode : {"0400", "'0400'", "'400'", "'$MODE'", "0o400", "256"}) {
    const auto stack =
        ConvertUnresolved(ManifestOf({Web(fmt::format("secrets: [{{source: s, mode: {}}}]", mode),
                                          "secrets: {s: {external: true}}")},
                                     {{"MODE", "0400"}}));
    EXPECT_THAT(At(stack.value(), ".Secrets"), HasSubstr(R"("Mode":256)")) << mode;
  }
  EXPECT_THAT(ErrorOf(ManifestOf({Web("secrets: [{source: s, mode: '0488'}]")})),
              HasSubstr("a mode"));
}

}  // namespace
}  // namespace swarmctl::compose
