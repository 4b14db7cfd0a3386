// YAML, variables, env files, and several files at once.

#include <fmt/core.h>

#include "compose/internal/interpolate.hpp"
#include "test/compose/helpers.hpp"

namespace swarmctl::compose {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string Repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// The ways in which editors save the same lines.
std::vector<std::string> SavedForms(const std::string& clean) {
  std::string crlf;
  for (const char c : clean) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  return {clean,
          crlf,
          "\xEF\xBB\xBF" + clean,
          "\xEF\xBB\xBF" + crlf,
          clean.substr(0, clean.size() - 1),
          crlf.substr(0, crlf.size() - 2)};
}

TEST(Yaml, MergeKeysAreShallowAndTheFirstWins) {
  const auto stack = ConvertUnresolved(ManifestOf({R"(
x-a: &a {image: a, user: a, labels: {a: 1}}
x-b: &b {user: b, hostname: b}
services:
  web:
    labels: {own: 1}
    <<: [*a, *b]
    x-note: anything
)"}))
                         .value();
  EXPECT_EQ(At(stack, ".User"), R"("a")");
  EXPECT_EQ(At(stack, ".Hostname"), R"("b")");
  EXPECT_EQ(At(stack, ".Labels"), R"({"own":"1","com.docker.stack.namespace":"demo"})");
}

TEST(Yaml, NamesTheCauseOfEachRefusal) {
  std::string aliases = "x-0: &a0 [x]\n";
  for (int i = 1; i < 40; ++i) aliases += fmt::format("x-{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  const std::vector<std::array<std::string, 2>> cases = {
      {"", "1.yml:1: the file is empty"},
      {"- a", "must be a mapping"},
      {"x-a: 1\nx-a: 2", "1.yml:2: x-a: this key is already defined at line 1"},
      {"x-a: 'open\nx-b: 1", "not valid YAML"},
      {"services:\n\tweb: {}", "tabs"},
      {"x-a: 1\nx-b: caf\xE9 x\n", "1.yml:2: not UTF-8"},
      {"x-a:\u00A01\nx-b: 2", "line 1 has a no-break space"},
      {"```yaml\nx-a: 1\n```", "Markdown"},
      {"x-a: &a [*a]", "no anchor \"a\""},
      {"x-a: {<<: text}", "<< takes"},
      {"x-a: {{.Node.ID}}", "put quotes around"},
      {"x-a: " + Repeated("[", 100), "deeper than 64"},
      {aliases, "more than 500000 values"},
      {std::string(kLargestFile + 1, ' '), "larger than"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(ErrorOf(ManifestOf({text})), HasSubstr(cause));
}

TEST(Interpolate, FollowsTheComposeSpecification) {
  const Variables variables = {{"S", "s"}, {"E", ""}, {"D", "$S"}};
  const std::vector<std::array<std::string, 2>> cases = {
      {"$S ${S}x $$S $D", "s sx $S $S"},
      {"${U-d} ${E-d} ${E:-d} ${S:-d}", "d  d s"},
      {"${U+r}|${E+r}|${E:+r}|${S:+r}", "|r||r"},
      {"${U:-${E:-${S}}}", "s"},
      {"${S:-${U:?never looked at}}", "s"},
      {"${E?} ${S:?a-b}", " s"},
      {"${U:-{{.Node.ID}}}|${S:-{{.Node.ID}}}", "{{.Node.ID}}|s"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(Interpolate(text, variables).value().text, expected);
  }
  for (const auto& text :
       std::vector<std::string>{"$", "$1", "${", "${}", "${S", "${S/a/b}", "${E:?}", "${U?} $S",
                                Repeated("${U:-", 99) + Repeated("}", 99)}) {
    EXPECT_FALSE(Interpolate(text, variables)) << text;
  }
}

TEST(Interpolate, LeavesValuesAsTextAndOutOfMessages) {
  const auto stack = ConvertUnresolved(ManifestOf({Web("user: $V")}, {{"V", "a: [b, #c\n"}}));
  EXPECT_EQ(At(stack.value(), ".User"), R"("a: [b, #c\n")");
  EXPECT_THAT(ErrorOf(ManifestOf({Web("environment: [P=hunter$2]")})), Not(HasSubstr("hunter")));
  EXPECT_THAT(ConvertUnresolved(ManifestOf({Web("user: $U")})).value().warnings,
              ElementsAre(HasSubstr("U is not set")));
}

TEST(SavedFiles, GiveTheSameStackHoweverTheyWereSaved) {
  const std::string yaml =
      "services:\n  web:\n    image: app\n    env_file: e\n    command:\n"
      "      - |\n        één\n        二\n    user: zoë\n";
  for (const auto& text : SavedForms(yaml)) {
    for (const auto& env : SavedForms("A=ü\n\n# note\nexport B=b c\n")) {
      const auto stack = ConvertUnresolved(ManifestOf({text}, {}, {{"/app/e", env}})).value();
      EXPECT_EQ(At(stack, ".Args") + At(stack, ".User") + At(stack, ".Env"),
                R"(["één\n二\n"]"zoë"["A=ü","B=b c"])");
      EXPECT_TRUE(stack.warnings.empty());
    }
  }
}

TEST(EnvFile, WarnsOfWhatOtherToolsWouldStrip) {
  for (const std::string value : {"'quoted'", "spaced ", "text # note"}) {
    const auto stack =
        ConvertUnresolved(ManifestOf({Web("env_file: e")}, {}, {{"/app/e", "A=" + value}})).value();
    EXPECT_EQ(At(stack, ".Env"), "[\"A=" + value + "\"]");
    EXPECT_THAT(stack.warnings, ElementsAre(HasSubstr("part of the value")));
  }
}

TEST(Limits, CoverWhatShortFormsAdd) {
  const auto command = Web("command: " + Repeated("a ", kMostAddedValues + 1));
  EXPECT_THAT(ErrorOf(ManifestOf({command})), HasSubstr("add more than 1000000 values"));
}

TEST(EnvFile, IsOverriddenByLaterFilesAndByEnvironment) {
  const auto stack =
      ConvertUnresolved(
          ManifestOf({Web("env_file: [a, b], environment: [C=own]")}, {{"HOST", "h"}},
                     {{"/app/a", "A=a\nB=a\nC=a\nHOST\nUNSET\nQ='q' "}, {"/app/b", "B=$HOST"}}))
          .value();
  EXPECT_EQ(At(stack, ".Env"), R"(["A=a","B=$HOST","C=own","HOST=h","Q='q' "])");
  EXPECT_THAT(stack.warnings, ElementsAre(HasSubstr("/app/a:6: ")));
}

TEST(ParseVariables, ReadsDotenvSyntaxHoweverItWasSaved) {
  const std::string clean =
      "A = plain # note\nexport B='$A # kept'\nC=\"${A}\\n\\$ \\\"\"\n"
      "D=\"two\nlines\" # note\nE=\nF=a#b\nK=ignored\nG=$K ü\n";
  const Variables expected = {{"A", "plain"},      {"B", "$A # kept"}, {"C", "plain\n$ \""},
                              {"D", "two\nlines"}, {"E", ""},          {"F", "a#b"},
                              {"K", "ignored"},    {"G", "known ü"}};
  for (const auto& text : SavedForms(clean)) {
    EXPECT_EQ(ParseVariables({".env", text}, {{"K", "known"}}).value(), expected);
  }
}

TEST(ParseVariables, PrefersItsOwnLinesToEarlierFiles) {
  const auto read = ParseVariables({".env", "A=$A+own\nK=own\nB=$A $K $E"}, {{"K", "known"}},
                                   {{"A", "earlier"}, {"K", "earlier"}, {"E", "earlier"}});
  EXPECT_EQ(read.value().at("B"), "earlier+own known earlier");
}

TEST(ParseVariables, NamesTheCauseOfAnythingAmbiguous) {
  const std::vector<std::array<std::string, 2>> cases = {
      {std::string("\xFF\xFE"
                   "A\0=\0",
                   6),
       "UTF-16"},
      {"A=1\nB=caf\xE9", ".env:2: not UTF-8"},
      {"A=\"open\n", "never closed"},
      {"A='a' b", "after the closing quote"},
      {"A=\u201Ca\u201D", "typographic"},
      {"A\u00A0=1", "no space"},
      {"A=pa$word", "single quotes"},
  };
  for (const auto& [text, cause] : cases) {
    const auto parsed = ParseVariables({".env", text}, {});
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().message, HasSubstr(cause));
  }
}

TEST(SeveralFiles, MergeAsTheComposeSpecificationSays) {
  struct Case {
    std::string first, second, path, expected;
    bool docker_differs = false;
  };
  const std::vector<Case> cases = {
      {"environment: [A=1, B=1]", "environment: {B: 2, C: ''}", ".Env", R"(["A=1","B=2","C="])"},
      {"command: a b", "command: [c]", ".Args", R"(["c"])"},
      {"dns: 1.1.1.1", "dns: [2.2.2.2]", ".DNSConfig.Nameservers", R"(["1.1.1.1","2.2.2.2"])"},
      {"deploy: {replicas: 2}", "deploy: {replicas: 0}", "Mode.Replicated.Replicas", "0"},
      {"deploy: {replicas: 2}", "deploy: ", "Mode.Replicated.Replicas", "2"},
      {"volumes: ['/1:/b', '/1:/c']", "volumes: ['/2:/b', '/2:/a']", ".Mounts",
       R"([{"Type":"bind","Source":"/2","Target":"/a"},{"Type":"bind","Source":"/2","Target":"/b"},)"
       R"({"Type":"bind","Source":"/1","Target":"/c"}])"},
      {"secrets: [s]", "secrets: [{source: s, target: t}]", ".Secrets",
       R"([{"File":{"Name":"t","UID":"0","GID":"0","Mode":292},"SecretName":"s"}])"},
      {"logging: {driver: a, options: {x: 1}}", "logging: {driver: b}", "TaskTemplate.LogDriver",
       R"({"Name":"b"})"},
      {"ports: ['80:80']", "ports: [{target: 80, published: 80, mode: host}]", "EndpointSpec.Ports",
       R"([{"TargetPort":80,"PublishedPort":80,"PublishMode":"host"}])"},
      {"ports: [{target: 53}]", "ports: [{target: 53, protocol: udp}]", "EndpointSpec.Ports",
       R"([{"TargetPort":53},{"Protocol":"udp","TargetPort":53}])", true},
      {"healthcheck: {test: a}", "healthcheck: {test: b}", ".Healthcheck.Test",
       R"(["CMD-SHELL","b"])", true},
      {"read_only: true", "read_only: false", ".ReadOnly", "null", true},
      {"command: a", "command: []", ".Args", "null", true},
      {"ports: [80]", "ports: !reset []", "EndpointSpec.Ports", "null", true},
      {"environment: [A=1, B=1]", "environment: {A: !reset null}", ".Env", R"(["B=1"])", true},
      {"environment: [A=1]", "environment: !override [B=2]", ".Env", R"(["B=2"])", true},
  };
  for (const auto& each : cases) {
    const auto stack = ConvertUnresolved(
        ManifestOf({Web(each.first, "secrets: {s: {external: true}}"), Web(each.second)}));
    ASSERT_TRUE(stack) << stack.error().message;
    EXPECT_EQ(At(*stack, each.path), each.expected) << each.second;
    EXPECT_EQ(!stack->warnings.empty(), each.docker_differs) << each.second;
  }
}

TEST(SeveralFiles, CanRemoveAServiceAndExtendADefinition) {
  const auto stack =
      ConvertUnresolved(
          ManifestOf(
              {"services: {a: {image: a}, b: {image: b}}\nnetworks: {default: {internal: true}}",
               "services: {a: !reset null}\nnetworks: {default: {attachable: true}}"}))
          .value();
  EXPECT_THAT(stack.services, ElementsAre(testing::Field(&Resource::key, "b")));
  const JsonView network(stack.networks.at(0).spec);
  EXPECT_TRUE(network["Internal"].Flag() && network["Attachable"].Flag());
  EXPECT_THAT(stack.warnings, Contains(HasSubstr("drop the earlier definition")));
}

}  // namespace
}  // namespace swarmctl::compose
