#include "compose/internal/short_forms.hpp"

#include <fmt/core.h>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/scalars.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::size_t kValuesInPort = 5;

// Empties `list` into a vector of its scalars, and reports every other item.
std::vector<Node> TakeScalars(Node& list, Report& report, std::string_view expected) {
  auto items = std::exchange(list.children, {});
  std::erase_if(items, [&](const Node& item) {
    if (item.type != Node::Type::kScalar && item.type != Node::Type::kInvalid) {
      report.Fail({item.place.file, item.place.line, list.place.path},
                  fmt::format("each item must be {}", expected));
    }
    return item.type != Node::Type::kScalar;
  });
  return items;
}

// Splits as a shell does, with quotes, backslashes and comments but no expansion.
Result<std::vector<std::string>> SplitWords(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == '\0' && (c == ' ' || c == '\t' || c == '\r' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!in_word && c == '#') {
      i = std::min(text.find('\n', i), text.size());
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'') {
      if (++i == text.size()) return Error{"the command ends with a backslash"};
      words.back() += text[i];
    } else if (quote == '\0' && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != '\0') return Error{fmt::format("a {} in the command is never closed", quote)};
  return words;
}

struct PortRange {
  std::int64_t first = 0;
  std::int64_t count = 1;
};

std::optional<PortRange> ParsePortRange(std::string_view text) {
  const auto [from, to] = Cut(text, '-');
  const auto first = ParseInteger(from);
  const auto last = ParseInteger(to.value_or(from));
  if (!first || !last || *last < *first || *last > 65535) return std::nullopt;
  return PortRange{*first, *last - *first + 1};
}

// [[ADDRESS:]PUBLISHED:]TARGET[/PROTOCOL], where either port may be a range.
Result<void> AppendPorts(const Node& item, std::vector<Node>& ports, Report& report) {
  std::string_view rest = item.text;
  const auto take_last = [&] {
    const auto colon = rest.rfind(':');
    const auto last = rest.substr(colon + 1);
    rest = rest.substr(0, colon == std::string_view::npos ? 0 : colon);
    return last;
  };
  const auto [target_text, suffix] = Cut(take_last(), '/');
  const auto published_text = take_last();
  const auto protocol = suffix && !suffix->empty() ? ToLower(*suffix) : "tcp";
  const auto target = ParsePortRange(target_text);
  const auto published = published_text.empty() ? PortRange{} : ParsePortRange(published_text);
  if (!target || !published || (protocol != "tcp" && protocol != "udp" && protocol != "sctp")) {
    return Error{
        fmt::format("expected [PUBLISHED:]TARGET[/tcp|udp|sctp] with ports up to 65535, "
                    "not {}",
                    Quote(item.text))};
  }
  if (auto everywhere = CheckHostAddress(rest); !everywhere) return everywhere;
  if (!published_text.empty() && target->count > 1 && target->count != published->count) {
    return Error{fmt::format("the two ranges in {} differ in length", Quote(item.text))};
  }
  const auto count = std::max(target->count, published->count);
  if (!report.Afford(item.place, {kValuesInPort * count})) return {};
  for (std::int64_t i = 0; i < count; ++i) {
    auto& port = ports.emplace_back(item.Derive(Node::Type::kMap));
    port.Add("protocol", protocol);
    port.Add("target", std::to_string(target->first + (target->count > 1 ? i : 0)));
    port.Add("published", std::to_string(published->first + (published->count > 1 ? i : 0)));
    port.Add("mode", "ingress");
  }
  return {};
}

// Splits at colons, but not at a drive's. "v:/v" and "v:/v:ro" name a volume; "c:/v:/v" a drive.
std::vector<std::string_view> MountSections(std::string_view text) {
  std::vector<std::string_view> sections;
  for (;;) {
    bool drive = IsWindowsPath(text) && text[1] == ':';
    if (drive && sections.empty() && text[2] == '/') {
      const auto next = Cut(text.substr(2), ':').after.value_or("");
      drive = next.starts_with('/') || IsWindowsPath(next);
    }
    const auto colon = text.find(':', drive ? 2 : 0);
    sections.push_back(text.substr(0, colon));
    if (colon == std::string_view::npos) return sections;
    text.remove_prefix(colon + 1);
  }
}

void AddMountOptions(Node& mount, std::string_view options, Report& report) {
  constexpr std::array<std::string_view, 6> kPropagations = {"private", "rprivate", "shared",
                                                             "rshared", "slave",    "rslave"};
  bool read_only = false;
  bool no_copy = false;
  std::string_view propagation;
  for (const auto option : Split(options, ',')) {
    if (option == "ro" || option == "rw") {
      read_only = option == "ro";
    } else if (option == "nocopy") {
      no_copy = true;
    } else if (std::ranges::count(kPropagations, option) > 0) {
      propagation = option;
    } else {
      report.Warn(mount.place, fmt::format("the option {} has no effect in Swarm", Quote(option)));
    }
  }
  const auto group = [&](std::string_view key) -> Node& {
    return mount.children.emplace_back(mount.Derive(Node::Type::kMap, key));
  };
  if (read_only) mount.Add("read_only", "true");
  if (no_copy) group("volume").Add("nocopy", "true");
  if (!propagation.empty()) group("bind").Add("propagation", propagation);
}

// Turns a scalar into an empty list or mapping, and hands back what it was.
Node Unfold(Node& node, Node::Type type) {
  Node scalar = node;
  scalar.key.clear();
  scalar.tag = Node::Tag::kNone;
  node.Become(type);
  return scalar;
}

}  // namespace

void ExpandToList(Node& node, Report& /*report*/) {
  if (node.type == Node::Type::kScalar) node.children = {Unfold(node, Node::Type::kList)};
}

void ExpandCommand(Node& node, Report& report) {
  if (node.type != Node::Type::kScalar) return;
  const auto words = SplitWords(node.text);
  if (!words) return report.Reject(node, words.error().message);
  node.Become(Node::Type::kList);
  if (!report.Afford(node.place, {words->size()})) return;
  for (const auto& word : *words) node.Add("", word);
}

void ExpandHealthTest(Node& node, Report& /*report*/) {
  if (node.type != Node::Type::kScalar) return;
  const auto command = Unfold(node, Node::Type::kList);
  node.Add("", "CMD-SHELL");
  node.Add("", command.text);
}

void ExpandAssignments(Node& node, Report& report) {
  if (node.type != Node::Type::kList) return;
  node.type = Node::Type::kMap;
  std::unordered_map<std::string, std::size_t> positions;
  for (const auto& item : TakeScalars(node, report, "text such as NAME=value")) {
    const auto [name, value] = Cut(item.text, '=');
    auto entry =
        item.Derive(value ? Node::Type::kScalar : Node::Type::kNull, name, value.value_or(""));
    if (const auto [at, fresh] = positions.emplace(name, node.children.size()); fresh) {
      node.children.push_back(std::move(entry));
    } else {
      node.children[at->second] = std::move(entry);
    }
  }
}

void ExpandNames(Node& node, Report& report) {
  if (node.type != Node::Type::kList) return;
  node.type = Node::Type::kMap;
  for (const auto& item : TakeScalars(node, report, "a name")) {
    node.children.push_back(item.Derive(Node::Type::kNull, item.text));
  }
}

void ExpandHosts(Node& node, Report& report) {
  if (node.type == Node::Type::kMap) {
    node.type = Node::Type::kList;
    std::erase_if(node.children, [](const Node& entry) { return !entry; });
    for (auto& entry : node.children) entry.text = std::exchange(entry.key, {}) + ":" + entry.text;
    std::ranges::sort(node.children, {}, &Node::text);
  }
  if (node.type != Node::Type::kList) return;
  for (auto& item : TakeScalars(node, report, "text such as HOST=ADDRESS")) {
    auto [host, address] = Cut(item.text, Cut(item.text, '=').after ? '=' : ':');
    if (!address) {
      report.Warn({item.place.file, item.place.line, node.place.path},
                  fmt::format("{} has no address, so it has no effect", Quote(host)));
      continue;
    }
    if (address->size() > 2 && address->starts_with('[') && address->ends_with(']')) {
      address = address->substr(1, address->size() - 2);
    }
    item.text = fmt::format("{} {}", *address, host);
    node.children.push_back(std::move(item));
  }
}

void ExpandSource(Node& node, Report& /*report*/) {
  if (node.type == Node::Type::kScalar) node.Add("source", Unfold(node, Node::Type::kMap).text);
}

void ExpandPath(Node& node, Report& /*report*/) {
  if (node.type != Node::Type::kScalar) return;
  node.Add("path", Unfold(node, Node::Type::kMap).text);
  node.bare_path = true;
}

void ExpandService(Node& node, Report& /*report*/) {
  if (node.type == Node::Type::kScalar) node.Add("service", Unfold(node, Node::Type::kMap).text);
}

void ExpandUlimit(Node& node, Report& /*report*/) {
  if (node.type != Node::Type::kScalar) return;
  const auto limit = Unfold(node, Node::Type::kMap);
  for (const auto* key : {"soft", "hard"}) node.children.emplace_back(limit).key = key;
}

void ExpandExternal(Node& node, Report& report) {
  const auto external = std::ranges::find(node.children, "external", &Node::key);
  if (external == node.children.end() || external->type != Node::Type::kMap) return;
  auto entries = std::move(external->children);
  external->Become(Node::Type::kScalar);
  external->text = "true";
  for (auto& entry : entries) {
    const Place place{entry.place.file, entry.place.line, node.place.path + ".external"};
    if (entry.key != "name") {
      report.Fail(place, fmt::format("unknown key {}; did you mean \"name\"?", Quote(entry.key)));
    } else if (node["name"]) {
      report.Fail(place, "external.name and name conflict; keep only name");
    } else {
      node.children.push_back(std::move(entry));
    }
  }
}

void ExpandPorts(Node& node, Report& report) {
  if (node.type != Node::Type::kList) return;
  std::size_t index = 0;
  for (auto& item : std::exchange(node.children, {})) {
    item.place.path = fmt::format("{}[{}]", node.place.path, index++);
    if (item.type != Node::Type::kScalar) {
      node.children.push_back(std::move(item));
    } else if (const auto appended = AppendPorts(item, node.children, report); !appended) {
      report.Fail(item.place, appended.error().message);
    }
  }
}

void ExpandMount(Node& node, Report& report) {
  if (node.type != Node::Type::kScalar) return;
  const auto text = Unfold(node, Node::Type::kMap).text;
  const auto sections = MountSections(text);
  if (sections.size() > 3 || std::ranges::count(sections, "") > 0) {
    return report.Reject(node,
                         fmt::format("expected [SOURCE:]TARGET[:OPTIONS], not {}", Quote(text)));
  }
  const auto source = sections.size() > 1 ? sections[0] : "";
  if (source.size() == 1 && IsLetter(source[0])) {
    report.Warn(node.place, fmt::format("{} is a volume; docker stack deploy would take it for a "
                                        "Windows drive",
                                        Quote(source)));
  }
  const bool bind = source.find_first_of("./~") == 0 || IsWindowsPath(source);
  node.Add("type", bind ? "bind" : "volume");
  node.Add("source", source);
  node.Add("target", sections[sections.size() > 1 ? 1 : 0]);
  if (sections.size() == 3) AddMountOptions(node, sections[2], report);
}

}  // namespace swarmctl::compose
