#include "compose/convert.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/loader.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/policy.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/sorting.hpp"

namespace swarmctl::compose {
namespace {

Resource Define(const Node& definition, const Shape& shape, Conversion& conversion) {
  Resource resource{definition.key, conversion.NameOf(definition), definition.place.Text()};
  resource.spec["Name"] = resource.name;
  conversion.EmitInto(resource.spec, definition, shape);
  conversion.AddNamespaceLabel(resource.spec);
  return resource;
}

void WarnOfKeysBesideExternal(const Node& definition, Report& report) {
  for (const auto& entry : definition.children) {
    if (entry.key != "name" && entry.key != "external") {
      report.Warn(entry.place, "this key has no effect beside external");
    }
  }
}

// Only the networks that some service uses.
void AddNetworks(UnresolvedStack& stack, Conversion& conversion) {
  std::set<std::string> external;
  for (const auto& key : conversion.used_networks) {
    const Node implied = conversion.root.Derive(Node::Type::kNull, key);
    const auto* found = conversion.Find("networks", key);
    const auto& network = found != nullptr ? *found : implied;
    CheckOutsider("networks", network, conversion);
    if (IsExternal(network)) {
      WarnOfKeysBesideExternal(network, conversion.report);
      if (const auto name = conversion.NameOf(network); IsUserNetwork(name)) external.insert(name);
      continue;
    }
    auto& spec = stack.networks.emplace_back(Define(network, kNetworkShape, conversion)).spec;
    spec.emplace("Driver", "overlay");
    if (JsonView(spec)["IPAM"].Object().empty()) spec.erase("IPAM");
  }
  stack.external_networks.assign(external.begin(), external.end());
}

void CheckExternalVolumes(Conversion& conversion) {
  for (const auto& volume : conversion.root["volumes"].children) {
    for (const auto* key : {"driver", "driver_opts", "labels"}) {
      const auto& entry = volume[key];
      if (IsExternal(volume) && (!entry.text.empty() || !entry.children.empty())) {
        conversion.report.Fail(entry.place, "an external volume cannot have this key");
      }
    }
  }
}

std::string ReadData(const Node& definition, Conversion& conversion) {
  const auto& file = definition["file"];
  const auto& variable = definition["environment"];
  const auto& content = definition["content"];
  const bool driver = !definition["driver"].text.empty();
  if ((file ? 1 : 0) + (variable ? 1 : 0) + (content ? 1 : 0) + (driver ? 1 : 0) != 1) {
    conversion.report.Fail(definition.place,
                           "give exactly one of file, environment, external, a config's content "
                           "and a secret's driver");
    return {};
  }
  const auto& manifest = conversion.manifest;
  if (file) {
    return ReadNamedFile(file, kLargestData, manifest, conversion.report).value_or(Source()).text;
  }
  if (variable.type != Node::Type::kScalar) return content.text;
  const auto& variables = VariablesOf(variable, manifest);
  if (const auto found = variables.find(variable.text); found != variables.end()) {
    return found->second;
  }
  conversion.report.Fail(variable.place,
                         fmt::format("the variable {} is not set", Quote(variable.text)));
  return {};
}

// The keys of the secrets or configs that only inactive services use. Their data need not exist.
std::set<std::string_view> UsedOnlyByInactive(std::string_view section, Conversion& conversion) {
  std::set<std::string_view> by_active;
  std::set<std::string_view> by_inactive;
  for (const auto& service : conversion.root["services"].children) {
    auto& used = IsActive(service, conversion.manifest) ? by_active : by_inactive;
    for (const auto& use : service[section].children) used.insert(use["source"].text);
    if (section == "configs") used.insert(service["credential_spec"]["config"].text);
  }
  for (const auto key : by_active) by_inactive.erase(key);
  return by_inactive;
}

// All other secrets or configs, used or not.
std::vector<Resource> ConvertData(std::string_view section, Conversion& conversion) {
  std::vector<Resource> resources;
  const auto left_out = UsedOnlyByInactive(section, conversion);
  for (const auto& definition : conversion.root[section].children) {
    if (definition.type == Node::Type::kInvalid || left_out.contains(definition.key)) continue;
    if (IsExternal(definition)) {
      WarnOfKeysBesideExternal(definition, conversion.report);
      continue;
    }
    CheckOutsider(section, definition, conversion);
    auto& resource = resources.emplace_back(Define(definition, kSecretShape, conversion));
    resource.data = ReadData(definition, conversion);
    if (definition["driver"].text.empty() && resource.spec.erase("Driver") > 0) {
      conversion.report.Warn(definition["driver_opts"].place, "this has no effect without driver");
    }
  }
  return resources;
}

void AddServices(UnresolvedStack& stack, Conversion& conversion) {
  auto& unknown_profiles = stack.unknown_profiles = conversion.manifest.profiles;
  unknown_profiles.erase("*");
  std::set<std::string> awaited;
  for (const auto& service : conversion.root["services"].children) {
    if (service.type == Node::Type::kInvalid) continue;
    for (const auto& profile : service["profiles"].children) unknown_profiles.erase(profile.text);
    if (!IsActive(service, conversion.manifest)) {
      stack.inactive_services.push_back(conversion.Scoped(service.key));
      continue;
    }
    const auto& added = stack.services.emplace_back(ConvertService(service, conversion));
    for (const auto& dependency : added.depends_on) {
      if (dependency.condition == Dependency::kCompleted) awaited.insert(dependency.service);
    }
  }
  for (auto& service : stack.services) service.must_complete = awaited.contains(service.name);
}

// Two keys may give one name, as long as they mean the same thing by it.
void SortByName(std::string_view section, std::vector<Resource>& resources,
                Conversion& conversion) {
  SortBy(resources, [](const Resource& resource) { return resource.name; });
  const auto repeats = std::ranges::unique(resources, [&](const Resource& a, const Resource& b) {
    if (a.name == b.name && (a.spec != b.spec || a.data != b.data)) {
      const auto* second = conversion.Find(section, b.key);
      conversion.report.Fail((second != nullptr ? *second : conversion.root).place,
                             fmt::format("{} also defines {}", Quote(a.key), Quote(a.name)));
    }
    return a.name == b.name;
  });
  resources.erase(repeats.begin(), repeats.end());
}

}  // namespace

Result<UnresolvedStack> ConvertUnresolved(const Manifest& manifest) {
  if (!IsKeyName(manifest.name)) {
    return Error{fmt::format("the stack name {} must be ASCII letters, digits, '.', '_' and '-'",
                             Quote(manifest.name))};
  }
  if (manifest.files.empty()) return Error{"a manifest needs at least one file"};
  Report report;
  Loader loader(manifest, report);
  const auto root = loader.Load();
  if (!root) return report.Failure();

  Conversion conversion{manifest, *root, report};
  UnresolvedStack stack;
  stack.name = manifest.name;
  AddServices(stack, conversion);
  AddNetworks(stack, conversion);
  CheckExternalVolumes(conversion);
  stack.secrets = ConvertData("secrets", conversion);
  stack.configs = ConvertData("configs", conversion);
  SortByName("networks", stack.networks, conversion);
  SortByName("secrets", stack.secrets, conversion);
  SortByName("configs", stack.configs, conversion);
  if (report.Failed()) return report.Failure();
  stack.warnings = report.Warnings();
  for (const auto& profile : stack.unknown_profiles) {
    stack.warnings.push_back(fmt::format("no service has the profile {}", Quote(profile)));
  }
  stack.api_needs = std::move(conversion.needs);
  return stack;
}

Result<Stack> Convert(const Manifest& manifest, const Target& target) {
  const auto unresolved = ConvertUnresolved(manifest);
  if (!unresolved) return unresolved.error();
  return Convert(*unresolved, target);
}

}  // namespace swarmctl::compose
