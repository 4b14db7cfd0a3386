// A service's depends_on. Files with any value there were deployed before it had an effect, so what
// cannot be understood is a warning. Only a dependency on an inactive profile is an error.

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/schema.hpp"

namespace swarmctl::compose {
namespace {

Dependency::Condition ReadCondition(const Node& condition, const Place& place, Report& report) {
  if (condition.text == "service_healthy") return Dependency::kHealthy;
  if (condition.text == "service_completed_successfully") return Dependency::kCompleted;
  if (condition && condition.text != "service_started") {
    report.Warn(place, fmt::format("the condition {} is unknown, so nothing is waited for{}",
                                   Quote(condition.text),
                                   Suggestion(condition.text, {"service_started", "service_healthy",
                                                               "service_completed_successfully"})));
  }
  return Dependency::kStarted;
}

bool FlagOr(Node flag, bool fallback) {
  Report ignored;
  Normalize(flag, kFlagShape, ignored);
  return ignored.Failed() ? fallback : flag.Value().Flag();
}

Dependency ReadDependency(const Node& entry, Conversion& conversion) {
  auto& report = conversion.report;
  if (entry && entry.type != Node::Type::kMap) {
    report.Warn(entry.place, "this value has no effect; write {condition: ...}");
  }
  const std::vector<std::string_view> keys = {"condition", "required", "restart"};
  for (const auto& setting : entry.children) {
    if (entry.type != Node::Type::kMap || setting.key.starts_with("x-")) continue;
    if (std::ranges::count(keys, setting.key) > 0) continue;
    report.Warn(entry.place, fmt::format("the key {} has no effect{}", Quote(setting.key),
                                         Suggestion(setting.key, keys)));
  }
  if (FlagOr(entry["restart"], false)) {
    report.Warn(entry.place,
                "restart has no effect in Swarm; a service restarts only if it changes");
  }
  return {conversion.Scoped(entry.key), ReadCondition(entry["condition"], entry.place, report),
          FlagOr(entry["required"], true)};
}

// Swarm's default is to start a task again however it ended.
bool RunsAgainWhenDone(const Node& service) {
  const auto& policy = service["deploy"]["restart_policy"];
  if (service["deploy"]["mode"].text.ends_with("-job")) return false;
  if (!policy) return !service["restart"].text.starts_with("on-failure");
  return policy["condition"].text != "none" && policy["condition"].text != "on-failure";
}

}  // namespace

std::vector<Dependency> ConvertDependencies(const Node& service, Conversion& conversion) {
  auto& report = conversion.report;
  std::vector<Dependency> dependencies;
  for (const auto& entry : service["depends_on"].children) {
    auto dependency = ReadDependency(entry, conversion);
    const auto* other = conversion.Find("services", entry.key);
    if (other != nullptr && IsActive(*other, conversion.manifest)) {
      if (dependency.condition == Dependency::kCompleted && RunsAgainWhenDone(*other)) {
        report.Warn(other->place,
                    "Swarm runs this again each time it ends; set deploy.mode to replicated-job");
      }
      dependencies.push_back(std::move(dependency));
    } else if (dependency.required && other == nullptr) {
      report.Warn(entry.place, "there is no such service in these files, so this has no effect");
    } else if (dependency.required) {
      report.Fail(entry.place,
                  fmt::format("this service is in the profile {}, which is not active; activate it "
                              "with --profile, or set required to false",
                              Quote((*other)["profiles"].children.front().text)));
    }
  }
  return dependencies;
}

}  // namespace swarmctl::compose
