// The parts of a service that refer to something else: volumes, networks, secrets, configs.

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/policy.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/sorting.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::int64_t kDefaultFileMode = 0444;

std::string BindSource(const Node& source, Conversion& conversion) {
  std::string path = source.text;
  if (path.starts_with('~')) {
    const auto& variables = VariablesOf(source, conversion.manifest);
    if (const auto home = variables.find("HOME"); home != variables.end()) {
      path.replace(0, 1, home->second);
    } else {
      conversion.report.Warn(source.place, "HOME is not set, so ~ is an ordinary name");
    }
  }
  if (path.starts_with(R"(\\.\)")) {
    conversion.report.Warn(source.place, "docker stack deploy would take this for a relative path");
  }
  return IsWindowsPath(path) ? path : AbsolutePath(DirectoryOf(source, conversion.manifest), path);
}

void AddNamedVolume(const Node& use, json::object& mount, Conversion& conversion) {
  const auto* volume = conversion.Require("volumes", use["source"].text, use.place);
  auto& report = conversion.report;
  // Measuring is work too, so it stops with the allowance.
  if (volume == nullptr || !report.Afford(use.place, {}) ||
      !report.Afford(use.place, Measure(*volume))) {
    return;
  }
  mount["Source"] = conversion.NameOf(*volume);
  CheckOutsider("volumes", *volume, conversion);
  if (use["type"].text == "cluster") return;
  auto& options = ObjectAt(mount, "VolumeOptions");
  if (IsExternal(*volume)) return;
  CheckVolumeOptions(*volume, conversion);
  conversion.EmitInto(options, *volume, kVolumeShape);
  if ((*volume)["driver_opts"]) ObjectAt(options, "DriverConfig");
  conversion.AddNamespaceLabel(options);
}

// False if the mount cannot be converted.
bool CheckMount(const Node& use, std::string_view type, Report& report) {
  const auto fail = [&](std::string message) {
    report.Fail(use.place, std::move(message));
    return false;
  };
  if (type == "image") {
    return fail(
        "a Swarm stack cannot honour a mount of type image; copy its files into the service's own "
        "image, or use a config");
  }
  const std::vector<std::string_view> types = {"volume", "bind", "tmpfs", "npipe", "cluster"};
  if (std::ranges::count(types, type) == 0) {
    return fail(fmt::format("unknown mount type {}{}", Quote(type), Suggestion(type, types)));
  }
  for (const std::string_view group : {"bind", "volume", "tmpfs"}) {
    if (use[group] && group != type && !(group == "bind" && type == "npipe")) {
      return fail(fmt::format("{} options do not go with a mount of type {}", group, type));
    }
  }
  const bool has_source = !use["source"].text.empty();
  if (type == "tmpfs" && has_source) return fail("a tmpfs mount cannot have a source");
  if (type != "tmpfs" && type != "volume" && !has_source) {
    return fail(fmt::format("a mount of type {} needs a source", type));
  }
  return true;
}

json::object ConvertMount(const Node& use, Conversion& conversion) {
  const auto& source = use["source"];
  const std::string type = use["type"].text.empty() ? "volume" : use["type"].text;
  if (use.type == Node::Type::kInvalid || source.type == Node::Type::kInvalid ||
      !CheckMount(use, type, conversion.report)) {
    return {};
  }
  auto mount = conversion.EmitObject(use, kMountShape);
  if (type == "bind") mount["Source"] = BindSource(source, conversion);
  if (type == "bind" || type == "npipe") {
    CheckHostPath(JsonView(mount)["Source"].Text(), use.place, conversion);
  } else if (type == "cluster") {
    conversion.needs.push_back({use.place.Text(), 42});
    mount["ClusterOptions"] = json::object();
    if (source.text.starts_with("group:")) {
      Node group = use.Derive(Node::Type::kMap);
      group.Add("name", source.text);
      CheckOutsider("volumes", group, conversion);
    } else {
      AddNamedVolume(use, mount, conversion);
    }
  } else if (type == "volume" && !source.text.empty()) {
    AddNamedVolume(use, mount, conversion);
  } else if (mount.erase("VolumeOptions") > 0) {
    conversion.report.Warn(use["volume"].place, "this key has no effect on an anonymous volume");
  }
  return mount;
}

json::array SortedBy(std::string_view key, std::vector<json::object> objects) {
  SortBy(objects, [&](const json::object& object) { return JsonView(object)[key].String(); });
  json::array sorted(objects.begin(), objects.end());
  return sorted;
}

}  // namespace

json::array ConvertMounts(const Node& service, Conversion& conversion) {
  json::array mounts;
  for (const auto& use : service["volumes"].children) {
    mounts.push_back(ConvertMount(use, conversion));
  }
  return mounts;
}

json::array ConvertAttachments(const Node& service, Conversion& conversion) {
  const Node implied = service.Derive(Node::Type::kNull, "default");
  const auto& uses = service["networks"].children;
  std::vector<json::object> attachments;
  for (const auto& use : uses.empty() ? std::span(&implied, 1) : std::span(uses)) {
    const auto* network = use.key == "default" ? conversion.Find("networks", use.key)
                                               : conversion.Require("networks", use.key, use.place);
    conversion.used_networks.insert(use.key);
    const auto name = network != nullptr ? conversion.NameOf(*network) : conversion.Scoped(use.key);
    auto& attachment = attachments.emplace_back(conversion.EmitObject(use, kAttachmentShape));
    attachment["Target"] = name;
    if (!IsUserNetwork(name)) continue;
    auto& aliases = attachment["Aliases"];
    (aliases.is_array() ? aliases.get_array() : aliases.emplace_array()).emplace_back(service.key);
  }
  return SortedBy("Target", std::move(attachments));
}

json::array ConvertFileReferences(const Node& service, DataKind kind, Conversion& conversion) {
  const auto words = WordsFor(kind);
  std::vector<json::object> references;
  const auto refer = [&](const Node& source, std::string_view how, json::object target) {
    if (source.type != Node::Type::kScalar) return;
    const auto* definition = conversion.Require(words.section, source.text, source.place);
    if (definition == nullptr) return;
    CheckOutsider(words.section, *definition, conversion);
    auto& reference = references.emplace_back();
    reference[how] = std::move(target);
    reference[words.name] = conversion.NameOf(*definition);
  };

  std::set<std::string> targets;
  for (const auto& use : service[words.section].children) {
    if (use.type == Node::Type::kInvalid) continue;
    json::object file{
        {"Name", use["source"].text}, {"UID", "0"}, {"GID", "0"}, {"Mode", kDefaultFileMode}};
    conversion.EmitInto(file, use, kFileReferenceShape);
    if (const auto target = JsonView(file)["Name"].String(); !targets.insert(target).second) {
      conversion.report.Fail(
          use.place, fmt::format("another {} has the target {}", words.noun, Quote(target)));
    }
    refer(use["source"], "File", std::move(file));
  }
  if (const auto& config = service["credential_spec"]["config"];
      kind == DataKind::kConfig && !config.text.empty()) {
    refer(config, "Runtime", {});
  }
  return SortedBy(words.name, std::move(references));
}

}  // namespace swarmctl::compose
