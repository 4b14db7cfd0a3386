// One libFuzzer program for all our parsers; $SWARMCTL_FUZZ chooses the target. Each must survive
// any bytes, and what it accepts must keep the property stated beside it.

#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <source_location>

#include "base/text.hpp"
#include "clients/array_parser.hpp"
#include "clients/base64.hpp"
#include "clients/streams.hpp"
#include "compose/convert.hpp"
#include "compose/image.hpp"
#include "compose/internal/interpolate.hpp"
#include "planning/model/constraints.hpp"
#include "stack/files/templates.hpp"
#include "stack/revisions/history.hpp"
#include "stack/revisions/packing.hpp"
#include "state/history.hpp"
#include "state/request.hpp"
#include "state/round.hpp"
#include "state/saved_spec.hpp"
#include "state/store.hpp"
#include "state/usage.hpp"
#include "test/fuzz/staging.hpp"

namespace swarmctl::test {
namespace {

void Require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: the property does not hold\n", where.file_name(), where.line());
  std::abort();
}

const compose::Variables kFuzzVariables{{"SET", "value"}, {"EMPTY", ""}};

void FuzzManifest(std::string_view input) {
  const auto stack = compose::ConvertUnresolved(
      {.name = "app",
       .files = {{"stack.yml", std::string(input)}},
       .directory = "/stack",
       .variables = kFuzzVariables,
       .read_file = [](auto&, auto) -> Result<std::string> { return std::string("KEY=value"); }});
  if (!stack) return Require(!stack.error().message.empty());
  for (const auto& service : stack->services) {
    const auto sent = ParseJson(ToJsonText(service.spec));
    Require(sent && JsonView(*sent)["TaskTemplate"]["Placement"]);
  }
}

Result<stack::Plan> PlanOnEmptyCluster(const compose::UnresolvedStack& wanted, bool restoring) {
  stack::Fingerprints fingerprints;
  return MakePlan(wanted, {.api_version = "1.50"},
                  {.resolve_image = stack::ResolveImage::kNever, .restoring = restoring},
                  {.auth = [](auto&) { return std::string(); }}, fingerprints);
}

// Lines of "%%" part the stack file from the files b, c and e. Whatever they make of one another,
// each service is planned after those that it waits for.
void FuzzProject(std::string_view input) {
  std::map<char, std::string> files;
  for (const char name : {'a', 'b', 'c', 'e'}) {
    const auto end = std::min(input.find("%%\n"), input.size());
    files[name] = input.substr(0, end);
    input.remove_prefix(std::min(end + 3, input.size()));
  }
  const auto read = [&](const std::string& path, auto) -> Result<std::string> {
    if (files.contains(path.back())) return files.at(path.back());
    return Error{"absent", ErrorKind::kNotFound};
  };
  const auto wanted = compose::ConvertUnresolved({.name = "app",
                                                  .files = {{"a", files.at('a')}},
                                                  .directory = "/stack",
                                                  .variables = kFuzzVariables,
                                                  .read_file = read,
                                                  .profiles = {"on"}});
  if (!wanted) return Require(!wanted.error().message.empty());
  // Hashing a secret is slow on purpose.
  const auto plan = wanted->secrets.empty() ? PlanOnEmptyCluster(*wanted, false) : stack::Plan();
  if (!plan) return;
  std::set<std::string> earlier;
  for (const auto& step : plan->steps) {
    for (const auto& dependency : step.after) Require(earlier.contains(dependency.service));
    earlier.insert(step.name);
  }
}

// A label, and on the next line the data. What can be read survives being stored again.
void FuzzRevision(std::string_view input) {
  const auto label = Split(input, '\n').front();
  json::object spec{{"Name", stack::RevisionName("app", 2)},
                    {"Data", clients::EncodeBase64(input.substr(label.size()))}};
  state::SetLabel(spec, state::kRevisionLabel, label);
  (void)stack::Unpack(stack::Pack("").substr(0, 10).append(input));
  const auto read = stack::DecodeRevision("app", {stack::Kind::kConfig, {{"Spec", spec}}});
  if (!read || !read->contents) return;
  const auto again =
      stack::DecodeRevision("app", {stack::Kind::kConfig, {{"Spec", EncodeRevision(*read)}}});
  Require(again && RevisionLabel(*again) == RevisionLabel(*read));
  Require(again->contents && again->contents->services.size() == read->contents->services.size());
  (void)PlanOnEmptyCluster(AsStack("app", *read->contents, {}, "here"), true);
}

// Text with no braces is never a broken template, and a log's frames add nothing to it.
void FuzzTemplate(std::string_view input) {
  Require(!stack::IsBrokenTemplate(input) || input.find("{{") != std::string_view::npos);
  Require(clients::SplitStreams(input).both.size() <= input.size());
}

void FuzzInterpolation(std::string_view input) {
  compose::Interpolate(input, kFuzzVariables);
  compose::ParseVariables({".env", std::string(input)}, kFuzzVariables);
  std::string escaped;
  for (const char next : input) escaped.append(next == '$' ? 2 : 1, next);
  const auto plain = compose::Interpolate(escaped, kFuzzVariables);
  Require(plain && plain->text == input);
}

void FuzzImage(std::string_view input) {
  const auto image = compose::ParseImage(input);
  if (image) Require(compose::SameImage(input, image->Text()));
}

void FuzzDuration(std::string_view input) {
  for (const auto line : Split(input, '\n')) {
    if (const auto duration = ParseDuration(line)) {
      const auto again = ParseDuration(FormatDuration(*duration));
      Require(again && std::chrono::abs(*again - *duration) <= std::chrono::milliseconds(1));
    }
    ParseTimestamp(line);
  }
}

void FuzzConstraint(std::string_view input) {
  const state::Node node{.id = {"abc"}, .address = "10.0.0.1", .labels = {{"zone", "a"}}};
  for (const auto line : Split(input, '\n')) {
    auto constraint = planning::ParseConstraint(line);
    if (!constraint) continue;
    const bool matches = planning::Matches(*constraint, node);
    constraint->equal = !constraint->equal;
    Require(!matches || !planning::Matches(*constraint, node));
  }
}

void FuzzWindow(std::string_view input) {
  const WallTime now(std::chrono::seconds(1'800'000'000));
  if (const auto window = state::Window::Parse(input))
    Require(window->OpenAt(window->ClosedUntil(now).value_or(now)));
}

void FuzzReport(std::string_view input) {
  if (const auto report = state::DecodeReport(input))
    Require(state::DecodeReport(ToJsonText(EncodeReport(*report))).has_value());
}

// A label that cannot be read is kept as it is, and one that can is taken out whole.
void FuzzLabel(std::string_view input) {
  json::object spec{{"Mode", {{"Replicated", {{"Replicas", 3}}}}}};
  for (const auto name : {state::kMoveLabel, state::kDrainLabel, state::kDrainedLabel}) {
    state::SetLabel(spec, name, input);
  }
  const json::object object{{"ID", "abc"}, {"Spec", spec}};
  const auto service = state::DecodeService(JsonView(object)).value();
  const auto owners = state::OwnerSpec(JsonView(object));
  Require(owners.has_value() == service.unreadable.empty());
  if (owners) {
    Require(!JsonView(*owners)["Labels"][state::kMoveLabel]);
    const json::object again{{"Spec", state::WithMove(*owners, service.move->record)}};
    Require(state::OwnerSpec(JsonView(again)).has_value());
  }
  const auto node = state::DecodeNode(JsonView(object)).value();
  state::EncodeNodeSpec(node.availability, {}, spec);
  Require(node.unreadable.empty() !=
              (JsonView(spec)["Labels"][state::kDrainLabel].Text() == input) ||
          input.empty());
}

// A marker is taken out whole or not at all, and a saved spec opens only for its own service.
void FuzzRollback(std::string_view input) {
  json::object spec;
  state::SetLabel(spec, state::kRollbackLabel, input);
  state::ReadRollback(JsonView(json::object{{"Spec", json::object()}, {"PreviousSpec", spec}}));
  const bool readable = state::ReadMarker(JsonView(spec)).has_value();
  Require(state::RemoveMarker(spec).has_value() == readable);
  Require(readable == !JsonView(spec)["Labels"][state::kRollbackLabel]);
  Require(!state::OpenSpec({{"abc"}, 7}, input) || !state::OpenSpec({{"other"}, 7}, input));
}

// A request or a round survives being written back, and a page of the history keeps its bound.
void FuzzRecord(std::string_view input) {
  const auto parsed = ParseJson(input);
  const state::OwnConfig config{.record = parsed ? JsonView(*parsed).Object() : json::object()};
  if (const auto request = state::DecodeRequest(config.record)) {
    const auto written = EncodeRequest(*request);
    Require(EncodeRequest(state::DecodeRequest(written).value()) == written);
  }
  if (const auto round = DecodeRound(state::OwnConfig{.version = 1, .record = config.record})) {
    const auto written = EncodeRound(**round);
    Require(EncodeRound(*DecodeRound(state::OwnConfig{.version = 1, .record = written}).value()) ==
            written);
  }
  state::History history;
  for (auto& entry : state::DecodePage(config).entries) history.Add(std::move(entry));
  history.Add({.id = "raw", .message = std::string(input), .details = config.record});
  Require(state::SealRecord(EncodePage(history.Filled(1))).size() <=
          state::HistoryPage::kMostBytes);
}

// Where the reply is cut makes no difference.
void FuzzReply(std::string_view input) {
  const auto parse = [&](std::size_t piece) {
    std::vector<state::Node> nodes;
    std::vector<state::Service> services;
    state::Tasks tasks;
    clients::ArrayParser parser([&](JsonView element) -> Result<void> {
      if (auto node = state::DecodeNode(element)) nodes.push_back(std::move(*node));
      if (auto service = state::DecodeService(element)) services.push_back(std::move(*service));
      if (auto task = state::DecodeTask(element)) tasks.push_back(std::move(*task));
      return {};
    });
    for (std::size_t at = 0; at < input.size(); at += piece) parser.Write(input.substr(at, piece));
    const auto count = parser.Finish() ? std::ssize(tasks) : -1;
    const state::Store store(std::move(nodes), std::move(services), std::move(tasks));
    return count;
  };
  Require(parse(input.size()) == parse(7));
}

using FuzzTarget = void (*)(std::string_view);

FuzzTarget ChooseFuzzTarget() {
  const std::map<std::string_view, FuzzTarget> targets{
      {"manifest", FuzzManifest},     {"interpolation", FuzzInterpolation},
      {"image", FuzzImage},           {"duration", FuzzDuration},
      {"constraint", FuzzConstraint}, {"label", FuzzLabel},
      {"rollback", FuzzRollback},     {"reply", FuzzReply},
      {"record", FuzzRecord},         {"window", FuzzWindow},
      {"report", FuzzReport},         {"project", FuzzProject},
      {"revision", FuzzRevision},     {"template", FuzzTemplate},
      {"staging", FuzzStaging}};
  const char* name = std::getenv("SWARMCTL_FUZZ");
  if (name != nullptr && targets.contains(name)) return targets.at(name);
  fmt::print(stderr, "Set SWARMCTL_FUZZ to the name of a file in test/fuzz/seeds.\n");
  std::_Exit(2);
}

}  // namespace
}  // namespace swarmctl::test

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto target = swarmctl::test::ChooseFuzzTarget();
  target({bytes, size});
  return 0;
}
