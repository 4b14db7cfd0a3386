#include "compose/internal/interpolate.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"

namespace swarmctl::compose {
namespace {

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view TakeName(std::string_view& text) {
  if (text.empty() || IsDigit(text[0])) return {};
  const auto name = text.substr(0, std::ranges::find_if_not(text, IsWordCharacter) - text.begin());
  text.remove_prefix(name.size());
  return name;
}

// The "}" that ends a reference. Braces may nest, as in ${HOST:-{{.Node.ID}}}.
std::size_t ClosingBrace(std::string_view text) {
  std::size_t open = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++open;
    if (text[i] == '}' && --open == 0) return i;
  }
  return text.find('}');
}

class Interpolator {
 public:
  explicit Interpolator(const Variables& variables) : variables_(variables) {}

  Result<Interpolated> Run(std::string_view text) {
    if (auto expanded = Expand(text, 0); !expanded) return expanded.error();
    return std::move(result_);
  }

 private:
  static Error Malformed() {
    return {"a $ must begin $NAME or ${NAME}; write $$ for a dollar sign"};
  }

  Result<void> Expand(std::string_view text, std::size_t depth) {
    if (depth > kDeepestNesting) {
      return Error{fmt::format("variables are nested deeper than {} levels", kDeepestNesting)};
    }
    for (;;) {
      const auto [literal, rest] = Cut(text, '$');
      result_.text += literal;
      if (result_.text.size() > kMostText) {
        return Error{fmt::format("more than {} bytes once variables are expanded", kMostText)};
      }
      if (!rest) return {};
      text = *rest;
      if (Take(text, '$')) {
        result_.text += '$';
      } else if (Take(text, '{')) {
        const auto end = ClosingBrace(text);
        if (end == std::string_view::npos) return Error{"a ${ is never closed"};
        if (auto done = ExpandBraced(text.substr(0, end), depth); !done) return done;
        text.remove_prefix(end + 1);
      } else if (const auto name = TakeName(text); !name.empty()) {
        Append(name);
      } else {
        return Malformed();
      }
    }
  }

  Result<void> ExpandBraced(std::string_view body, std::size_t depth) {
    const auto name = TakeName(body);
    if (name.empty()) return Malformed();
    if (!body.empty()) {
      const bool empty_is_unset = Take(body, ':');
      const auto found = variables_.find(name);
      const bool set = found != variables_.end() && !(empty_is_unset && found->second.empty());
      if (Take(body, '+')) return Expand(set ? body : "", depth + 1);
      if (Take(body, '-')) {
        if (!set) return Expand(body, depth + 1);
      } else if (Take(body, '?')) {
        if (!set) {
          return Error{fmt::format("the variable {} needs a value{}{}", name,
                                   body.empty() ? "" : ": ", Printable(body))};
        }
      } else {
        return Error{fmt::format("${{{} must go on with }}, :-, -, :+, +, :? or ?", name)};
      }
    }
    Append(name);
    return {};
  }

  void Append(std::string_view name) {
    if (const auto found = variables_.find(name); found != variables_.end()) {
      result_.text += found->second;
    } else {
      result_.unset.emplace_back(name);
    }
  }

  const Variables& variables_;
  Interpolated result_;
};

// Docker's CLI looks for each operator in turn anywhere in a reference, even inside a message.
std::string DockerValue(std::string_view reference, const Variables& variables) {
  for (const std::string_view sign : {":-", "-", ":?", "?"}) {
    const auto at = reference.find(sign);
    if (at == std::string_view::npos) continue;
    const auto found = variables.find(reference.substr(0, at));
    if (found != variables.end() && !(sign[0] == ':' && found->second.empty())) {
      return found->second;
    }
    return std::string(sign.ends_with('-') ? reference.substr(at + sign.size()) : "");
  }
  const auto found = variables.find(reference);
  return found == variables.end() ? "" : found->second;
}

// Whether Docker's CLI takes the text, but makes something other than `ours` of it. It lets an
// operator follow a name without braces too, and ends a reference at the first "}".
bool DockerReadsOtherwise(std::string_view text, const Variables& variables,
                          std::string_view ours) {
  std::string theirs;
  while (theirs.size() <= ours.size()) {
    const auto [literal, rest] = Cut(text, '$');
    theirs += literal;
    if (!rest) break;
    text = *rest;
    if (Take(text, '$')) {
      theirs += '$';
      continue;
    }
    const bool braced = Take(text, '{');
    const auto start = text;
    if (TakeName(text).empty()) return false;
    auto after = text;
    Take(after, ':');
    if (Take(after, '-') || Take(after, '?')) text.remove_prefix(Cut(text, '}').before.size());
    theirs += DockerValue(start.substr(0, start.size() - text.size()), variables);
    if (braced && !Take(text, '}')) return false;
  }
  return theirs != ours;
}

struct TreeInterpolator {
  const Variables& variables;
  Report& report;
  std::size_t bytes = 0;

  void Visit(Node& node, const std::string& path) {
    for (std::size_t i = 0; i < node.children.size() && bytes <= kMostText; ++i) {
      auto& child = node.children[i];
      if (child.children.empty() && child.text.find('$') == std::string::npos) continue;
      Visit(child, node.type == Node::Type::kMap ? ChildPath(path, child.key)
                                                 : fmt::format("{}[{}]", path, i));
    }
    if (node.type == Node::Type::kScalar) Replace(node, {node.place.file, node.place.line, path});
  }

  void Replace(Node& node, const Place& place) {
    auto result = Interpolate(node.text, variables);
    if (result && ValidUtf8(result->text) != result->text) {
      result = Error{"a variable holds text that is not UTF-8"};
    }
    bytes += result ? result->text.size() : 0;
    if (bytes > kMostText) {
      result = Error{fmt::format("more than {} bytes once variables are expanded", kMostText)};
    }
    if (!result) {
      report.Fail(place, result.error().message);
      node.Become(Node::Type::kInvalid);
      return;
    }
    for (const auto& name : result->unset) {
      report.Warn(place, fmt::format("the variable {} is not set, so it is empty", name));
    }
    if (DockerReadsOtherwise(node.text, variables, result->text)) {
      report.Warn(place, "docker stack deploy misreads these variables and gives another value");
    }
    node.text = std::move(result->text);
    node.plain = false;
  }
};

}  // namespace

Result<Interpolated> Interpolate(std::string_view text, const Variables& variables) {
  return Interpolator(variables).Run(text);
}

void InterpolateTree(Node& root, const Variables& variables, Report& report) {
  TreeInterpolator{variables, report}.Visit(root, "");
}

}  // namespace swarmctl::compose
