#include "planning/doctor/finding.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace swarmctl::planning {
namespace {

constexpr std::size_t kMostNamesListed = 6;

}  // namespace

std::string_view Name(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"error", "warning", "info"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string ListOfNames(const std::set<std::string>& names, std::string_view conjunction) {
  if (names.size() < 2) return names.empty() ? "" : *names.begin();
  const auto before_last = std::min(names.size(), kMostNamesListed) - 1;
  const auto last = std::next(names.begin(), static_cast<std::ptrdiff_t>(before_last));
  const auto rest = names.size() - before_last;
  return fmt::format("{} {} {}", fmt::join(names.begin(), last, ", "), conjunction,
                     rest == 1 ? *last : fmt::format("{} more", rest));
}

Findings OnePerCause(Findings findings) {
  std::ranges::sort(findings, {},
                    [](const Finding& one) { return std::tie(one.severity, one.node); });
  std::map<std::string, std::pair<Finding, std::set<std::string>>> causes;
  for (const auto& finding : findings) {
    auto& nodes =
        causes.try_emplace(finding.advice, finding, std::set<std::string>()).first->second.second;
    nodes.insert(finding.node);
  }
  Findings merged;
  for (auto& [advice, cause] : causes) {
    auto& [finding, nodes] = cause;
    if (nodes.size() > 1)
      finding.advice = fmt::format("on each of {}: {}", ListOfNames(nodes), advice);
    merged.push_back(std::move(finding));
  }
  return merged;
}

}  // namespace swarmctl::planning
