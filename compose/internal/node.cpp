#include "compose/internal/node.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::size_t kMostMessages = 1000;
constexpr std::size_t kLongestKeyShown = 80;

}  // namespace

std::string Place::Text() const {
  return Printable(fmt::format("{}:{}{}{}", file, line, path.empty() ? "" : ": ", path));
}

const Node& Node::operator[](std::string_view name) const {
  static const Node absent;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? absent : *found;
}

Node Node::Derive(Type new_type, std::string_view new_key, std::string_view new_text) const {
  return {
      .type = new_type, .place = place, .key = std::string(new_key), .text = std::string(new_text)};
}

void Node::Add(std::string_view new_key, std::string_view new_text) {
  children.push_back(Derive(Type::kScalar, new_key, new_text));
}

void Node::Become(Type new_type) {
  type = new_type;
  plain = false;
  text.clear();
  children.clear();
}

Extent Measure(const Node& node) {
  Extent extent{1, node.key.size() + node.text.size(), 0};
  for (const auto& child : node.children) {
    const auto inner = Measure(child);
    extent.values += inner.values;
    extent.bytes += inner.bytes;
    extent.depth = std::max(extent.depth, inner.depth + 1);
  }
  return extent;
}

bool Report::Afford(const Place& place, const Extent& added) {
  const auto within = [&] {
    return added_.values <= kMostAddedValues && added_.bytes <= kMostAddedText;
  };
  if (!within()) return false;
  added_.values += added.values;
  added_.bytes += added.bytes;
  if (within()) return true;
  Fail(place, fmt::format("ranges, commands and files add more than {} values or {} bytes",
                          kMostAddedValues, kMostAddedText));
  return false;
}

void Report::Fail(const Place& place, std::string message) {
  if (errors_.size() <= kMostMessages) errors_.insert({place, std::move(message)});
}

void Report::Warn(const Place& place, std::string message) {
  if (warnings_.size() <= kMostMessages) warnings_.insert({place, std::move(message)});
}

void Report::Reject(Node& node, std::string message) {
  Fail(node.place, std::move(message));
  node.Become(Node::Type::kInvalid);
}

std::vector<std::string> Report::Lines(const std::set<Entry>& entries) {
  std::vector<std::string> lines;
  lines.reserve(entries.size());
  for (const auto& entry : entries) lines.push_back(entry.place.Text() + ": " + entry.message);
  if (lines.size() > kMostMessages) {
    lines.back() = fmt::format("stopped after {} messages", kMostMessages);
  }
  return lines;
}

Error Report::Failure() const { return {fmt::format("{}", fmt::join(Lines(errors_), "\n"))}; }

std::vector<std::string> Report::Warnings() const { return Lines(warnings_); }

std::string ChildPath(std::string_view parent, std::string_view key) {
  std::string path(parent);
  if (!path.empty()) path += '.';
  return path.append(key.substr(0, kLongestKeyShown));
}

std::string Suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  const auto nearest = Nearest(word, candidates);
  return nearest ? fmt::format("; did you mean {}?", Quote(*nearest)) : "";
}

}  // namespace swarmctl::compose
