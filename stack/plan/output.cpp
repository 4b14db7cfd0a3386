#include "stack/plan/output.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/base64.hpp"
#include "stack/plan/fit.hpp"

namespace swarmctl::stack {
namespace {

json::array SpecsOf(const std::vector<compose::Resource>& resources, bool with_data = false) {
  json::array specs;
  for (const auto& resource : resources) {
    auto& spec = specs.emplace_back(resource.spec).as_object();
    if (with_data) spec["Data"] = clients::EncodeBase64(resource.data);
  }
  return specs;
}

json::value TextOrNull(const std::optional<std::string>& text) {
  return text ? json::value(json::string(*text)) : json::value();
}

}  // namespace

json::object Render(const compose::UnresolvedStack& stack) {
  json::object all;
  all["services"] = SpecsOf(stack.services);
  all["networks"] = SpecsOf(stack.networks);
  all["configs"] = SpecsOf(stack.configs, true);
  all["secrets"] = SpecsOf(stack.secrets);
  all["external_networks"] =
      json::array(stack.external_networks.begin(), stack.external_networks.end());
  return all;
}

std::vector<Step> Differences(const Plan& plan, const PlanOptions& options) {
  std::vector<Step> steps;
  for (const auto& step : plan.steps) {
    if (step.action != Action::kKeep) steps.push_back(step);
  }
  for (const auto& step : plan.unused) {
    if (!options.prune && step.kind != Kind::kService) continue;
    auto& reason = steps.emplace_back(step).reason;
    if (!options.prune) reason += reason.empty() ? "only with --prune" : "; only with --prune";
  }
  return steps;
}

std::string StepsAsText(const std::vector<Step>& steps) {
  std::string text;
  for (const auto& step : steps) {
    text += Printable(fmt::format("{} {} {}{}", Name(step.action), Name(step.kind), step.name,
                                  step.reason.empty() ? "" : " (" + step.reason + ")"));
    text += '\n';
    for (const auto& field : step.fields) {
      text += Printable(fmt::format("  {}: {} -> {}", field.path, field.live.value_or("(unset)"),
                                    field.wanted.value_or("(unset)")));
      text += '\n';
    }
  }
  return text;
}

json::array StepsAsJson(const std::vector<Step>& steps) {
  json::array all;
  for (const auto& step : steps) {
    json::array fields;
    for (const auto& field : step.fields) {
      fields.push_back(json::object{{"path", field.path},
                                    {"live", TextOrNull(field.live)},
                                    {"wanted", TextOrNull(field.wanted)}});
    }
    all.push_back(json::object{{"action", Name(step.action)},
                               {"kind", Name(step.kind)},
                               {"name", step.name},
                               {"reason", step.reason},
                               {"fields", std::move(fields)}});
  }
  return all;
}

json::array HangsAsJson(const std::vector<planning::Hang>& hangs) {
  json::array all;
  for (const auto& hang : hangs) {
    all.push_back(json::object{{"service", hang.service},
                               {"certain", hang.certain},
                               {"reason", Name(hang.obstacle)},
                               {"tasks", hang.tasks},
                               {"message", Describe(hang)}});
  }
  return all;
}

}  // namespace swarmctl::stack
