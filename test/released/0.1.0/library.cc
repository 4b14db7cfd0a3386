// Uses all that this release's installed headers declare, as another project would. It is built
// against the installed package alone, and its suffix keeps it out of this project's own targets.
#include <iostream>

#include "base/backoff.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/loop.hpp"
#include "base/result.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/waiters.hpp"
#include "compose/convert.hpp"
#include "compose/image.hpp"
#include "compose/manifest.hpp"

#define CHECK(...) Check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

namespace {

using namespace std::chrono_literals;
using namespace swarmctl;
using namespace swarmctl::compose;

int failures = 0;

void Check(bool holds, const char* text) {
  if (holds) return;
  std::cerr << "no longer true: " << text << '\n';
  ++failures;
}

void UseConvert() {
  const Source file{.name = "stack.yml", .text = R"(
services: {web: {image: "nginx:${TAG}", secrets: [key], configs: [page], networks: [proxy]}}
secrets: {key: {file: key}}
configs: {page: {file: page}}
networks: {proxy: {external: true}}
)"};
  const Manifest manifest{.name = "demo",
                          .files = {file},
                          .directory = "/stack",
                          .variables = Variables{{"TAG", "1"}},
                          .allow = Allow{.host_paths = {"/srv"},
                                         .secrets = {},
                                         .configs = {},
                                         .volumes = {},
                                         .networks = {"proxy"}},
                          .read_file = [](const std::string& path,
                                          std::size_t) -> Result<std::string> { return path; }};
  const Target target{
      .api_version = "1.41", .resolve = [](DataKind kind, const std::string& name) {
        const bool known = kind == DataKind::kSecret || kind == DataKind::kConfig;
        return std::optional(Resolved{.id = known ? "id" : "", .name = name, .labels = {}});
      }};

  const UnresolvedStack unresolved = ConvertUnresolved(manifest).value();
  const std::vector<ApiNeed>& needs = unresolved.api_needs;
  CHECK(needs.empty() && ApiNeed{.where = "here", .minor = 41}.minor == 41);
  for (const Stack& stack :
       {Convert(manifest, target).value(), Convert(unresolved, target).value()}) {
    const StackContents& contents = stack;
    const Resource& web = contents.services.at(0);
    CHECK(contents.name == "demo" && contents.networks.empty() && contents.warnings.empty());
    CHECK(contents.external_networks == std::vector<std::string>{"proxy"});
    CHECK(contents.secrets.at(0).data == "/stack/key" && contents.configs.at(0).key == "page");
    CHECK(web.name == "demo_web" && web.where.starts_with("stack.yml:2"));
    CHECK(JsonView(web.spec)["Labels"][kNamespaceLabel].Text() == "demo");
    CHECK(JsonView(web.spec)["Labels"][kImageLabel].Text() == "nginx:1");
  }
  CHECK(kProtectedLabel == "swarmctl.protected");
}

void UseManifest() {
  CHECK(ParseAllow({"policy.yml", "volumes: [media]"}).value().volumes.contains("media"));
  CHECK(ParseVariables({".env", "A=${B}"}, {{"B", "known"}}).value().at("A") == "known");
  CHECK(ParseVariables({".env", "A=${B}"}, {}, {{"B", "earlier"}}).value().at("A") == "earlier");
  // A limit may rise, but input that was accepted must stay so.
  CHECK(kLargestFile >= 8U << 20U && kLargestData >= 1U << 20U && kDeepestNesting >= 64);
  CHECK(kMostValues >= 500'000 && kMostText >= 32U << 20U && kDeepestJson >= 64);
  CHECK(kMostAddedValues >= 1'000'000 && kMostAddedText >= 256U << 20U);
}

void UseImage() {
  const Image image = ParseImage("nginx").value();
  CHECK(image.registry == "docker.io" && image.repository == "nginx" && image.tag == "latest");
  CHECK(image.digest.empty() && image.Text() == "nginx:latest");
  CHECK(IsImageId("sha256:" + std::string(64, 'a')) && SameImage("nginx", "nginx:latest"));
}

void UseJson() {
  json::value value = ParseJson(R"({"n":2,"yes":true,"list":["a"],"map":{"k":"v"}})").value();
  const JsonView view(value);
  CHECK(view && !JsonView() && view["n"].Integer() == 2 && view["n"].Number() == 2);
  CHECK(view["yes"].Flag() && view["map"]["k"].String() == "v" && view.Object().size() == 4);
  CHECK(view["list"].Array().size() == 1 && view["list"].Items().at(0).Text() == "a");
  CHECK(view["list"].Strings().at(0) == "a" && view["map"].StringMap().at("k") == "v");
  CHECK(ToJsonText(view["list"].Copy()) == R"(["a"])");
  CHECK(ToPrettyJsonText(view["map"].Copy()) == "{\n  \"k\": \"v\"\n}");
  CHECK(ObjectAt(value.as_object(), "new").empty());
}

void UseText() {
  const std::vector<std::string_view> words{"plan", "drain"};
  CHECK(Trim(" a ") == "a" && Split("a,,b", ',').size() == 3 && ToLower("A") == "a");
  CHECK(EqualsIgnoringCase("a", "A") && ParseInteger("12") == 12 && Quote("a") == "\"a\"");
  CHECK(ValidUtf8("\xff") == "\xef\xbf\xbd" && Printable("\x1b") == "\\x1b");
  CHECK(Nearest("drian", words) == "drain");
}

void UseTime() {
  const Duration duration = ParseDuration("1m30s").value();
  const WallTime time = ParseTimestamp("2030-01-02T03:04:05Z").value();
  CHECK(FormatDuration(duration) == "1m30s" && Seconds(duration) == 90);
  CHECK(FormatTimestamp(time) == "2030-01-02T03:04:05.000Z" && Backoff(3, 1s, 10s) == 4s);
}

void UseResult() {
  const Result<std::string> absent = ReadFile("/absent", 1);
  const Failure failure = absent.error();
  CHECK(failure.kind == ErrorKind::kNotFound && !failure.message.empty() && !WithoutValue(absent));
  for (const auto kind :
       {ErrorKind::kOther, ErrorKind::kUnreachable, ErrorKind::kTimeout, ErrorKind::kConflict}) {
    CHECK(Result<int>(Error{.message = "no", .kind = kind}).error().kind != failure.kind);
  }
  CHECK(Overloaded{[](int) { return true; }, [](const char*) { return false; }}(1));
}

class StillLoop final : public Loop {
 public:
  Time Now() const override { return {}; }
  WallTime WallNow() const override { return {}; }
  void After(Duration, std::stop_token, std::function<void()>) override {}
  void Offload(std::function<void()>, std::stop_token, std::function<void()>) override {}
};

void UseLoop() {
  int sum = 0;
  const Callback<int> add = [&](Result<int> number) { sum += number.value(); };
  Scope scope;
  Waiters<int> waiters;
  waiters.Add(scope.Token(), add);
  waiters.Add(scope.Reset(), add);
  waiters.Answer(5);
  CHECK(sum == 5 && waiters.Empty() && StillLoop().Now() == Time());
}

}  // namespace

int main() {
  UseConvert();
  UseManifest();
  UseImage();
  UseJson();
  UseText();
  UseTime();
  UseResult();
  UseLoop();
  return failures == 0 ? 0 : 1;
}
