#include "compose/internal/node.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"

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
  return {.type = new_type,
          .place = place,
          .key = std::string(new_key),
          .text = std::string(new_text),
          .origin = origin};
}

void Node::Add(std::string_view new_key, std::string_view new_text) {
  children.push_back(Derive(Type::kScalar, new_key, new_text));
}

Node Node::Take(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  if (found == children.end()) return {};
  auto taken = std::move(*found);
  children.erase(found);
  return taken;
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

Extent Measure(const Variables& variables) {
  Extent extent{variables.size()};
  for (const auto& [name, value] : variables) extent.bytes += name.size() + value.size();
  return extent;
}

std::string Fingerprint(const Node& node) {
  std::vector<std::string> parts;
  parts.reserve(node.children.size());
  for (const auto& child : node.children) parts.push_back(child.key + '\0' + Fingerprint(child));
  std::ranges::sort(parts);
  // To YAML, 80 is a number and "80" is not.
  std::string all = node.plain && IsDigits(node.text) ? '\0' + node.text : node.text;
  for (const auto& part : parts) all.append(1, '\0').append(part);
  return all;
}

const Node* FindSorted(const Node& dictionary, std::string_view key) {
  const auto found = std::ranges::lower_bound(dictionary.children, key, {}, &Node::key);
  return found != dictionary.children.end() && found->key == key ? &*found : nullptr;
}

bool Report::Afford(const Place& place, const Extent& added) {
  const auto within = [&] {
    return added_.values <= kMostAddedValues && added_.bytes <= kMostAddedText;
  };
  if (!within()) return false;
  added_.values += added.values;
  added_.bytes += added.bytes;
  if (within()) return true;
  Fail(place, fmt::format("ranges, commands, files and extends add more than {} values or {} bytes",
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

}  // namespace swarmctl::compose
