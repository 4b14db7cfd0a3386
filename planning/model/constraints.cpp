#include "planning/model/constraints.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::planning {
namespace {

bool MadeOf(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(ToLower(text), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  });
}

std::optional<std::string_view> Attribute(std::string_view key, const state::Node& node) {
  if (EqualsIgnoringCase(key, "node.id")) return node.id.text;
  if (EqualsIgnoringCase(key, "node.hostname")) return node.hostname;
  if (EqualsIgnoringCase(key, "node.role")) return Name(node.role);
  if (EqualsIgnoringCase(key, "node.platform.os")) return node.os;
  if (EqualsIgnoringCase(key, "node.platform.arch")) return node.architecture;
  return LabelValue(key, node);
}

std::string_view ImageArchitecture(std::string_view name) {
  if (name == "x86_64") return "amd64";
  return name == "aarch64" ? "arm64" : name;
}

bool RunsOn(const state::Platform& platform, const state::Node& node) {
  return (platform.os.empty() || platform.os == node.os) &&
         (platform.architecture.empty() ||
          ImageArchitecture(platform.architecture) == ImageArchitecture(node.architecture));
}

bool HasPlugin(const std::string& plugin, const state::Node& node) {
  if (node.plugins.contains(plugin) || node.plugins.contains(plugin + ":latest")) return true;
  // An engine that lists no log drivers at all is taken to have every one.
  return plugin.starts_with("Log/") &&
         std::ranges::none_of(node.plugins, [](auto& name) { return name.starts_with("Log/"); });
}

// Swarm ignores the whole list if one entry does not parse.
std::vector<Constraint> ParseConstraints(const std::vector<std::string>& texts) {
  std::vector<Constraint> constraints;
  for (const auto& text : texts) {
    auto constraint = ParseConstraint(text);
    if (!constraint) return {};
    constraints.push_back(std::move(*constraint));
  }
  return constraints;
}

}  // namespace

Result<Constraint> ParseConstraint(std::string_view text) {
  const bool equal = text.find("==") != std::string_view::npos;
  const auto at = text.find(equal ? "==" : "!=");
  if (at == std::string_view::npos) return Error{Quote(text) + " has neither == nor !="};
  const auto key = Trim(text.substr(0, at));
  const auto value = Trim(text.substr(at + 2));
  if (key.size() < 2 || !MadeOf(key, "-_.") || key.find_first_of("0123456789-.") == 0) {
    return Error{Quote(text) + " has an invalid key"};
  }
  if (value.empty() || !MadeOf(value, ":-_ \t\n\f\r.*()?+[]\\^$|/")) {
    return Error{Quote(text) + " has an invalid value"};
  }
  return Constraint{std::string(key), equal, std::string(value)};
}

bool Matches(const Constraint& constraint, const state::Node& node) {
  if (EqualsIgnoringCase(constraint.key, "node.ip")) {
    return state::AddressInRange(node.address, constraint.value) == constraint.equal;
  }
  const auto actual = Attribute(constraint.key, node);
  return actual && EqualsIgnoringCase(*actual, constraint.value) == constraint.equal;
}

std::optional<std::string_view> LabelValue(std::string_view key, const state::Node& node) {
  for (const auto& [prefix, labels] :
       {std::pair<std::string_view, const state::Labels*>("node.labels.", &node.labels),
        {"engine.labels.", &node.engine_labels}}) {
    if (key.size() > prefix.size() && EqualsIgnoringCase(key.substr(0, prefix.size()), prefix)) {
      const auto found = labels->find(key.substr(prefix.size()));
      return found == labels->end() ? std::string_view() : found->second;
    }
  }
  return std::nullopt;
}

NodeFilter::NodeFilter(state::NodeNeeds needs)
    : needs_(std::move(needs)), constraints_(ParseConstraints(needs_.constraints)) {}

bool NodeFilter::Accepts(const state::Node& node) const {
  return std::ranges::all_of(constraints_, [&](auto& one) { return Matches(one, node); }) &&
         std::ranges::all_of(needs_.plugins, [&](auto& one) { return HasPlugin(one, node); }) &&
         (needs_.platforms.empty() ||
          std::ranges::any_of(needs_.platforms, [&](auto& one) { return RunsOn(one, node); }));
}

template <class Test>
NodeBits NodeFinder::Passing(Test test) const {
  NodeBits passing(nodes_.size());
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    if (test(NodeAt(node))) passing.Insert(node);
  }
  return passing;
}

NodeFinder::NodeFinder(std::vector<const state::Node*> nodes)
    : nodes_(std::move(nodes)), all_(Passing([](const state::Node& /*node*/) { return true; })) {}

// Empty for a key that is no attribute.
const NodeFinder::NodesByValue& NodeFinder::ValuesOf(const std::string& key) const {
  const auto [values, fresh] = by_key_.try_emplace(key);
  for (NodeIndex node = 0; fresh && node < nodes_.size(); ++node) {
    if (const auto value = Attribute(key, NodeAt(node)))
      values->second[ToLower(*value)].push_back(node);
  }
  return values->second;
}

const NodeBits& NodeFinder::Matching(const Constraint& constraint) const {
  const auto [entry, fresh] = by_constraint_.try_emplace(constraint, nodes_.size());
  auto& matching = entry->second;
  if (!fresh) return matching;
  const auto& values = ValuesOf(constraint.key);
  if (values.empty())
    return matching = Passing([&](const state::Node& node) { return Matches(constraint, node); });
  if (const auto equal = values.find(ToLower(constraint.value)); equal != values.end()) {
    for (const auto node : equal->second) matching.Insert(node);
  }
  if (!constraint.equal) matching = all_ - matching;
  return matching;
}

const NodeBits& NodeFinder::Accepting(const state::NodeNeeds& needs) const {
  if (const auto known = by_needs_.find(needs); known != by_needs_.end()) return known->second;
  const state::NodeNeeds unconstrained{.platforms = needs.platforms, .plugins = needs.plugins};
  if (!by_needs_.contains(unconstrained))
    by_needs_.emplace(unconstrained,
                      Passing(std::bind_front(&NodeFilter::Accepts, NodeFilter(unconstrained))));
  auto accepting = by_needs_.at(unconstrained);
  for (const auto& constraint : ParseConstraints(needs.constraints))
    accepting = std::move(accepting) & Matching(constraint);
  return by_needs_.emplace(needs, std::move(accepting)).first->second;
}

}  // namespace swarmctl::planning
