#include "compose/convert.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/interpolate.hpp"
#include "compose/internal/policy.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/sorting.hpp"
#include "compose/internal/yaml.hpp"

namespace swarmctl::compose {
namespace {

// Nothing if any file is not YAML: what the others refer to may be in it.
std::optional<Node> LoadFiles(const Manifest& manifest, Report& report) {
  std::optional<Node> root;
  bool whole = true;
  for (const auto& file : manifest.files) {
    auto tree = ParseYaml(file, report);
    whole = whole && tree;
    if (!tree) continue;
    InterpolateTree(*tree, manifest.variables, report);
    Normalize(*tree, kManifestShape, report);
    if (root) {
      Merge(*root, std::move(*tree), kManifestShape, report);
    } else {
      root = std::move(tree);
    }
    DropResets(*root);
  }
  return whole ? std::move(root) : std::nullopt;
}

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
  const bool driver = !definition["driver"].text.empty();
  if ((file ? 1 : 0) + (variable ? 1 : 0) + (driver ? 1 : 0) != 1) {
    conversion.report.Fail(definition.place,
                           "give exactly one of file, environment, external and a secret's driver");
    return {};
  }
  if (file) return conversion.Read(file, kLargestData).value_or(Source()).text;
  if (variable.type != Node::Type::kScalar) return {};
  const auto found = conversion.manifest.variables.find(variable.text);
  if (found != conversion.manifest.variables.end()) return found->second;
  conversion.report.Fail(variable.place,
                         fmt::format("the variable {} is not set", Quote(variable.text)));
  return {};
}

// All secrets or all configs, used or not.
std::vector<Resource> ConvertData(std::string_view section, Conversion& conversion) {
  std::vector<Resource> resources;
  for (const auto& definition : conversion.root[section].children) {
    if (definition.type == Node::Type::kInvalid) continue;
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
  const auto root = LoadFiles(manifest, report);
  if (!root) return report.Failure();

  Conversion conversion{manifest, *root, report};
  UnresolvedStack stack;
  stack.name = manifest.name;
  for (const auto& service : (*root)["services"].children) {
    if (service.type == Node::Type::kInvalid) continue;
    stack.services.push_back(ConvertService(service, conversion));
  }
  AddNetworks(stack, conversion);
  CheckExternalVolumes(conversion);
  stack.secrets = ConvertData("secrets", conversion);
  stack.configs = ConvertData("configs", conversion);
  SortByName("networks", stack.networks, conversion);
  SortByName("secrets", stack.secrets, conversion);
  SortByName("configs", stack.configs, conversion);
  if (report.Failed()) return report.Failure();
  stack.warnings = report.Warnings();
  stack.api_needs = std::move(conversion.needs);
  return stack;
}

Result<Stack> Convert(const Manifest& manifest, const Target& target) {
  const auto unresolved = ConvertUnresolved(manifest);
  if (!unresolved) return unresolved.error();
  return Convert(*unresolved, target);
}

}  // namespace swarmctl::compose
