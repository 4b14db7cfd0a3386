#include "compose/internal/yaml.hpp"

#include <fmt/core.h>
#include <yaml.h>
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::size_t kMostRereading = 1UL << 20U;

std::string_view View(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class YamlReader {
 public:
  YamlReader(std::string_view name, std::string_view text, Report& report)
      : name_(name), text_(text), report_(report) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::optional<Node> ReadDocument() {
    Node root{.place = {name_, 1}};
    if (!Advance() || !Advance()) return std::nullopt;
    if (event_.type == YAML_DOCUMENT_START_EVENT) {
      if (!Advance() || !ReadValue(root, 0) || !Advance()) return std::nullopt;
      WarnOfSecondDocument();
    }
    if (root.type == Node::Type::kMap) return root;
    report_.Fail(root.place, root ? "the top level must be a mapping" : "the file is empty");
    return std::nullopt;
  }

  // The offset of the backslash, if reading stopped at \' between double quotes.
  std::optional<std::size_t> EscapedApostrophe() const {
    if (parser_.error != YAML_SCANNER_ERROR ||
        std::string_view(parser_.problem) != "found unknown escape character") {
      return std::nullopt;
    }
    const auto lines = Split(text_, '\n');
    if (parser_.problem_mark.line >= lines.size()) return std::nullopt;
    auto rest = lines[parser_.problem_mark.line];
    // Columns count characters, not bytes.
    for (auto column = parser_.problem_mark.column; column > 0 && !rest.empty(); --column) {
      do rest.remove_prefix(1);
      while (!rest.empty() && (static_cast<unsigned char>(rest[0]) & 0xC0U) == 0x80);
    }
    if (!rest.starts_with("\\'")) return std::nullopt;
    return rest.data() - text_.data();
  }

 private:
  Place Here() const { return {name_, event_.start_mark.line + 1, path_}; }

  bool Stop(std::string message) {
    report_.Fail(Here(), std::move(message));
    return false;
  }

  bool TryAdvance() {
    yaml_event_delete(&event_);
    return yaml_parser_parse(&parser_, &event_) != 0;
  }

  bool Advance() {
    if (TryAdvance()) return true;
    const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = text_.substr(0, parser_.problem_offset);
      report_.Fail({name_, static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1},
                   fmt::format("not UTF-8 text ({}); save the file as UTF-8", problem));
      return false;
    }
    std::string message = fmt::format("not valid YAML: {}", problem);
    if (parser_.context != nullptr) {
      message += fmt::format(" {} from line {}", parser_.context, parser_.context_mark.line + 1);
    }
    message += LikelyCause(parser_.problem_mark.line);
    report_.Fail({name_, parser_.problem_mark.line + 1, path_}, std::move(message));
    return false;
  }

  // What libyaml's words do not reveal: characters that look right, and pasted Markdown.
  std::string LikelyCause(std::size_t index) const {
    const auto lines = Split(text_, '\n');
    if (index >= lines.size()) return "";
    const auto line = lines[index];
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return "; YAML cannot be indented with tabs";
    }
    if (line.starts_with("```")) return "; remove the Markdown fence";
    for (std::size_t back = 0; back <= index; ++back) {
      if (lines[index - back].find("\u00A0") == std::string_view::npos) continue;
      return fmt::format("; line {} has a no-break space, which YAML takes for a letter",
                         index - back + 1);
    }
    return "";
  }

  void WarnOfSecondDocument() {
    if (!TryAdvance() || event_.type != YAML_DOCUMENT_START_EVENT || !TryAdvance()) return;
    if (event_.type != YAML_SCALAR_EVENT || event_.data.scalar.length > 0) {
      report_.Warn(Here(), "only the first YAML document of a file is read");
    }
  }

  bool Spend(const Extent& extent, std::size_t depth) {
    spent_.values += extent.values;
    spent_.bytes += extent.bytes;
    if (depth + extent.depth > kDeepestNesting) {
      return Stop(fmt::format("nested deeper than {} levels", kDeepestNesting));
    }
    if (spent_.values > kMostValues || spent_.bytes > kMostText) {
      return Stop(fmt::format("more than {} values or {} bytes once aliases are expanded",
                              kMostValues, kMostText));
    }
    return true;
  }

  // Reads the value that starts at the current event.
  bool ReadValue(Node& node, std::size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return ReadAlias(node, depth);
    node.place = {name_, event_.start_mark.line + 1};
    // Scalars, sequences and mappings all begin with their anchor and tag.
    const std::string anchor(View(event_.data.scalar.anchor));
    const auto tag = View(event_.data.scalar.tag);
    if (tag == "!reset") node.tag = Node::Tag::kReset;
    if (tag == "!override") node.tag = Node::Tag::kOverride;
    if (tag == "tag:yaml.org,2002:binary") return Stop("!!binary values are not supported");

    if (event_.type == YAML_SCALAR_EVENT) ReadScalar(node, tag);
    if (!Spend({1, node.text.size()}, depth)) return false;
    if (event_.type == YAML_SEQUENCE_START_EVENT && !ReadList(node, depth)) return false;
    if (event_.type == YAML_MAPPING_START_EVENT && !ReadMap(node, depth)) return false;
    if (anchor.empty()) return true;
    if (!Spend(Measure(node), depth)) return false;
    anchors_.insert_or_assign(anchor, node);
    return true;
  }

  bool ReadAlias(Node& node, std::size_t depth) {
    const std::string name(View(event_.data.alias.anchor));
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return Stop(fmt::format("no anchor {} is complete before this alias", Quote(name)));
    }
    if (!Spend(Measure(anchor->second), depth)) return false;
    node = anchor->second;
    return true;
  }

  void ReadScalar(Node& node, std::string_view tag) const {
    const auto& scalar = event_.data.scalar;
    node.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    node.plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != YAML_STR_TAG;
    const bool null = node.plain && (node.text.empty() || node.text == "~" || node.text == "null" ||
                                     node.text == "Null" || node.text == "NULL");
    node.type = null ? Node::Type::kNull : Node::Type::kScalar;
  }

  bool ReadList(Node& list, std::size_t depth) {
    list.type = Node::Type::kList;
    while (Advance()) {
      if (event_.type == YAML_SEQUENCE_END_EVENT) return true;
      if (!ReadValue(list.children.emplace_back(), depth + 1)) return false;
    }
    return false;
  }

  bool ReadMap(Node& map, std::size_t depth) {
    map.type = Node::Type::kMap;
    const std::string path = path_;
    std::unordered_map<std::string, std::size_t> lines;
    std::optional<Node> inherited;
    while (Advance()) {
      if (event_.type == YAML_MAPPING_END_EVENT) {
        if (inherited) Inherit(map, *inherited);
        return true;
      }
      const auto line = Here().line;
      Node key;
      Node value;
      if (!ReadValue(key, depth + 1)) return false;
      if (key.type == Node::Type::kList || key.type == Node::Type::kMap) {
        return Stop("a key must be text; put quotes around a value that starts with { or [");
      }
      path_ = ChildPath(path, key.text);
      if (!Advance() || !ReadValue(value, depth + 1)) return false;
      value.key = key.text;
      value.place.line = line;
      if (const auto [first, fresh] = lines.emplace(key.text, line); !fresh) {
        report_.Fail({name_, line, path_},
                     fmt::format("this key is already defined at line {}", first->second));
      } else if (key.plain && key.text == "<<") {
        inherited = std::move(value);
      } else {
        map.children.push_back(std::move(value));
      }
      path_ = path;
    }
    return false;
  }

  // A merge key is shallow. The mapping's own keys win, then those of the earliest alias.
  void Inherit(Node& map, Node& from) {
    std::unordered_set<std::string> taken;
    for (const auto& child : map.children) taken.insert(child.key);
    for (auto& base :
         from.type == Node::Type::kList ? std::span(from.children) : std::span(&from, 1)) {
      if (base.type != Node::Type::kMap) {
        report_.Fail({name_, from.place.line, path_}, "<< takes a mapping or a list of mappings");
        continue;
      }
      for (auto& child : base.children) {
        if (taken.insert(child.key).second) map.children.push_back(std::move(child));
      }
    }
  }

  std::string_view name_;
  std::string_view text_;
  Report& report_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::string path_;
  std::unordered_map<std::string, Node> anchors_;
  Extent spent_;
};

}  // namespace

std::optional<Node> ParseYaml(const Source& file, Report& report) {
  if (file.text.size() > kLargestFile) {
    report.Fail({file.name, 1}, fmt::format("the file is larger than {} bytes", kLargestFile));
    return std::nullopt;
  }
  // Docker's parser takes \' for ', which YAML does not. Each is mended, and the file read again.
  std::string text = file.text;
  for (std::size_t reread = 0;; reread += text.size()) {
    Report attempt = report;
    YamlReader reader(file.name, text, attempt);
    auto root = reader.ReadDocument();
    const auto backslash = root ? std::nullopt : reader.EscapedApostrophe();
    if (!backslash || reread > kMostRereading) {
      report = std::move(attempt);
      return root;
    }
    text.erase(*backslash, 1);
  }
}

}  // namespace swarmctl::compose
