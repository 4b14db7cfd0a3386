#include "compose/internal/policy.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/yaml.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::pair<std::string_view, std::set<std::string> Allow::*> kAllowedNames[] = {
    {"secrets", &Allow::secrets},
    {"configs", &Allow::configs},
    {"volumes", &Allow::volumes},
    {"networks", &Allow::networks},
};

// Swarm expands Go templates in mounts on each node, so such text could become anything.
bool HasTemplate(std::string_view text) { return text.find("{{") != std::string_view::npos; }

bool IsWithin(std::string_view path, std::string_view folder) {
  const auto base = CleanPath(folder);
  return path.starts_with('/') && (base == "/" || (CleanPath(path) + "/").starts_with(base + "/"));
}

// Follows links as far as the path exists on this machine.
std::string RealPath(std::string_view path) {
  std::error_code error;
  const auto real = std::filesystem::weakly_canonical(path, error);
  return error ? std::string(path) : real.string();
}

}  // namespace

void CheckHostPath(std::string_view path, const Place& place, Conversion& conversion) {
  const auto& allow = conversion.manifest.allow;
  if (!allow) return;
  const auto covers = [&](const std::string& folder) { return IsWithin(path, folder); };
  if (HasTemplate(path)) {
    conversion.report.Fail(place, "the policy cannot check a host path that holds a template");
  } else if (std::ranges::none_of(allow->host_paths, covers)) {
    conversion.report.Fail(place,
                           fmt::format("the policy does not allow the host path {}", Quote(path)));
  }
}

void CheckVolumeOptions(const Node& volume, Conversion& conversion) {
  if (!conversion.manifest.allow) return;
  const auto& options = volume["driver_opts"];
  bool binds = false;
  for (const auto flag : Split(options["o"].text, ',')) {
    const auto [name, value] = Cut(Trim(flag), '=');
    binds = binds || name == "bind" || name == "rbind";
    // An overlay file system is made of host folders.
    if (!value || !(name.starts_with("lowerdir") || name == "upperdir" || name == "workdir")) {
      continue;
    }
    for (const auto path : Split(*value, ':')) CheckHostPath(path, options["o"].place, conversion);
  }
  const auto& type = options["type"].text;
  const bool remote = !binds && (type.starts_with("nfs") || type == "cifs" || type == "smb3");
  for (const auto& option : options.children) {
    const bool device = option.key == "device";
    if (HasTemplate(option.text) || (device && binds) ||
        ((device || option.key == "mountpoint") && !remote && option.text.starts_with('/'))) {
      CheckHostPath(option.text, option.place, conversion);
    }
  }
}

void CheckOutsider(std::string_view section, const Node& definition, Conversion& conversion) {
  const auto& allow = conversion.manifest.allow;
  if (!allow) return;
  const auto name = conversion.NameOf(definition);
  // Any other name might be another stack's, even one that begins like ours.
  if (!IsExternal(definition) && name == conversion.Scoped(definition.key)) return;
  for (const auto& [key, names] : kAllowedNames) {
    if (key != section || ((*allow).*names).contains(name)) continue;
    conversion.report.Fail(
        definition.place,
        fmt::format("{} is outside this stack, and the policy's {} do not list it", Quote(name),
                    section));
  }
}

bool CheckLocalFile(std::string_view path, const Place& place, const Manifest& manifest,
                    Report& report) {
  if (!manifest.allow) return true;
  const auto real = RealPath(path);
  const auto covers = [&](const std::string& folder) { return IsWithin(real, RealPath(folder)); };
  if (covers(manifest.directory) || std::ranges::any_of(manifest.allow->host_paths, covers)) {
    return true;
  }
  report.Fail(place, fmt::format("{} is outside the manifest's folder and the policy's host_paths",
                                 Quote(real)));
  return false;
}

Result<Allow> ParseAllow(const Source& file) {
  Report report;
  auto root = ParseYaml(file, report);
  if (!root) return report.Failure();
  Normalize(*root, kAllowShape, report);
  Allow allow;
  for (const auto& path : (*root)["host_paths"].children) {
    if (path.type == Node::Type::kInvalid) continue;
    if (!path.text.starts_with('/')) report.Fail(path.place, "a host path must be absolute");
    allow.host_paths.push_back(CleanPath(path.text));
  }
  for (const auto& [key, names] : kAllowedNames) {
    for (const auto& name : (*root)[key].children) (allow.*names).insert(name.text);
  }
  if (report.Failed()) return report.Failure();
  return allow;
}

}  // namespace swarmctl::compose
