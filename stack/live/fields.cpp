#include "stack/live/fields.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::stack {
namespace {

// These tables name a field by its last two keys.

// Any other field's default is its zero value.
const std::map<std::string_view, std::string_view> kDefaultValues = {
    {"BindOptions.Propagation", R"("rprivate")"},
    {"ContainerSpec.Init", "null"},
    {"ContainerSpec.Isolation", R"("default")"},
    {"ContainerSpec.StopGracePeriod", "10000000000"},
    {"EndpointSpec.Mode", R"("vip")"},
    {"IPAM.Driver", R"("default")"},
    {"Mounts.Type", R"("volume")"},
    {"Ports.PublishMode", R"("ingress")"},
    {"Replicated.Replicas", "1"},
    {"ReplicatedJob.MaxConcurrent", "1"},
    {"ReplicatedJob.TotalCompletions", "1"},
    {"RestartPolicy.Condition", R"("any")"},
    {"RestartPolicy.Delay", "5000000000"},
    {"TaskTemplate.Runtime", R"("container")"},
    {"UpdateConfig.FailureAction", R"("pause")"},
    {"UpdateConfig.Monitor", "5000000000"},
    {"UpdateConfig.Order", R"("stop-first")"},
    {"UpdateConfig.Parallelism", "1"},
};

// Counters, IDs, what follows from the image, what the Engine accepts but does not store, and what
// names an item in its list.
const std::set<std::string_view> kIgnoredFields = {
    "TaskTemplate.ForceUpdate", "Secrets.SecretID",    "Configs.ConfigID", "Placement.Platforms",
    "Mounts.Consistency",       "Networks.Target",     "Mounts.Target",    "Ports.Protocol",
    "Ports.TargetPort",         "Ports.PublishedPort", "File.Name",        "Ulimits.Name",
};

// In these, an entry with an empty value is not the same as none.
const std::set<std::string_view> kUserMaps = {"Labels", "Options", "Sysctls", "DriverOpts"};

class Flattener {
 public:
  explicit Flattener(const NetworkNames& networks) : networks_(networks) {}

  void Add(std::string_view parent, std::string_view key, const json::value& value,
           const std::string& path) {
    const auto name =
        fmt::format("{}.{}", parent == "RollbackConfig" ? "UpdateConfig" : parent, key);
    if (value.is_null() || kIgnoredFields.contains(name)) return;
    if (kUserMaps.contains(key) && value.is_object()) {
      for (const auto& entry : JsonView(value).Object()) {
        fields[fmt::format("{}[{}]", path, std::string_view(entry.key()))] =
            ToJsonText(entry.value());
      }
    } else if (value.is_object()) {
      AddMembers(key, JsonView(value), path + ".");
    } else if (value.is_array()) {
      AddList(key, value.get_array(), path);
    } else if (auto text = ScalarText(key, value); !IsDefault(name, text)) {
      fields[path] = std::move(text);
    }
  }

  void AddMembers(std::string_view key, JsonView object, const std::string& prefix) {
    for (const auto& member : object.Object()) {
      Add(key, member.key(), member.value(), prefix + std::string(member.key()));
    }
  }

  Fields fields;

 private:
  static std::string ScalarText(std::string_view key, const json::value& value) {
    const JsonView view(value);
    // Swarm keeps the ratio in 32 bits, and these words in lower case.
    if (value.is_double()) return fmt::format("{}", static_cast<float>(view.Number()));
    if (key == "PublishMode" || key == "Isolation" || key == "Propagation") {
      return ToJsonText(json::string(ToLower(view.Text())));
    }
    return ToJsonText(value);
  }

  static bool IsDefault(std::string_view name, std::string_view text) {
    if (text == R"("")" || (name == "UpdateConfig.Monitor" && text == "0")) return true;
    const auto known = kDefaultValues.find(name);
    return known != kDefaultValues.end() ? text == known->second : text == "0" || text == "false";
  }

  // What tells an item from the others in its list; nothing where only its position does.
  std::optional<std::string> ItemName(std::string_view list, JsonView item) const {
    if (list == "Mounts") return item["Target"].String();
    if (list == "Ulimits") return item["Name"].String();
    if (list == "Secrets" || list == "Configs") return item["File"]["Name"].String();
    if (list == "Networks") {
      const auto named = networks_.find(item["Target"].Text());
      return named == networks_.end() ? item["Target"].String() : named->second;
    }
    if (list != "Ports") return std::nullopt;
    const auto protocol = ToLower(item["Protocol"].Text());
    return fmt::format("{}:{}/{}", item["PublishedPort"].Integer(), item["TargetPort"].Integer(),
                       protocol.empty() ? "tcp" : protocol);
  }

  void AddList(std::string_view key, const json::array& items, const std::string& path) {
    if (key == "Env") {
      for (const auto& item : items) {
        const auto text = JsonView(item).Text();
        fields[fmt::format("{}[{}]", path, text.substr(0, text.find('=')))] = text;
      }
    } else if (!items.empty() && !items[0].is_object()) {
      fields[path] = ToJsonText(items);
    } else {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const JsonView item(items[i]);
        const auto name =
            fmt::format("{}[{}]", path, ItemName(key, item).value_or(std::to_string(i)));
        // Such an item can consist of its name and defaults alone.
        if (key == "Ports" || key == "Networks" || key == "Mounts" || key == "Ulimits") {
          fields[name] = "present";
        }
        AddMembers(key, item, name + ".");
      }
    }
  }

  const NetworkNames& networks_;
};

const NetworkNames kNoNetworkNames;

bool MayBeSecret(const std::string& path, const std::string& values) {
  if (path.find(".Env[") != std::string::npos) return true;
  if (path.find("Options[") == std::string::npos && path.find("DriverOpts[") == std::string::npos) {
    return false;
  }
  const auto text = ToLower(path + values);
  return std::ranges::any_of(
      std::array{"pass", "token", "secret", "key", "@"},
      [&](const char* word) { return text.find(word) != std::string::npos; });
}

// Of "NAME=value". A name alone takes the variable out of the image's environment.
std::string VariableValue(std::string_view entry) {
  const auto sign = entry.find('=');
  return sign == std::string_view::npos ? "null" : ToJsonText(json::string(entry.substr(sign + 1)));
}

}  // namespace

std::string_view ModeOf(JsonView spec) {
  for (const std::string_view mode : {"Global", "ReplicatedJob", "GlobalJob"}) {
    if (spec["Mode"][mode]) return mode;
  }
  return "Replicated";
}

Fields ServiceFields(JsonView spec, const NetworkNames& networks) {
  Flattener flat(networks);
  flat.AddMembers("", spec, "");
  flat.fields.erase("Name");
  flat.fields["Mode"] = ModeOf(spec);
  return std::move(flat.fields);
}

Fields NetworkFields(JsonView spec, JsonView wanted) {
  Flattener flat(kNoNetworkNames);
  for (const auto* key : {"Driver", "Internal", "Attachable", "Labels", "Options"}) {
    flat.Add("", key, spec[key].Copy(), key);
  }
  flat.Add("IPAM", "Driver", spec["IPAM"]["Driver"].Copy(), "IPAM.Driver");
  if (wanted["IPAM"]["Config"]) {
    for (const auto pool : spec["IPAM"]["Config"].Items()) {
      const auto subnet = state::CanonicalSubnet(pool["Subnet"].Text()).value_or("");
      flat.fields[fmt::format("IPAM.Config[{}]", subnet)] = "present";
    }
  }
  for (const auto option : kEngineNetworkOptions) {
    if (!wanted["Options"][option]) flat.fields.erase(fmt::format("Options[{}]", option));
  }
  return std::move(flat.fields);
}

Fields DataFields(JsonView spec) {
  Flattener flat(kNoNetworkNames);
  for (const auto* key : {"Labels", "Driver", "Templating"})
    flat.Add("", key, spec[key].Copy(), key);
  return std::move(flat.fields);
}

Fields TaskFields(JsonView task_template) {
  Flattener flat(kNoNetworkNames);
  for (const auto& part : task_template.Object()) {
    if (part.key() != "Placement") flat.Add("TaskTemplate", part.key(), part.value(), part.key());
  }
  return std::move(flat.fields);
}

bool IsOfSpec(const StackTask& task, const Live& service) {
  const auto has = task.Raw()["Spec"];
  const auto wanted = service.Spec()["TaskTemplate"];
  return task.force_update == wanted["ForceUpdate"].Integer() &&
         (SameFields(has.Object(), wanted.Object()) || TaskFields(has) == TaskFields(wanted));
}

bool RestartsTasks(const FieldChange& field) {
  return field.path.starts_with("EndpointSpec.") ||
         (field.path.starts_with("TaskTemplate.") &&
          !field.path.starts_with("TaskTemplate.Placement."));
}

std::vector<FieldChange> Compare(const Fields& live, const Fields& wanted, bool show_env) {
  std::map<std::string_view, FieldChange> all;
  for (const auto& [path, value] : live) all[path].live = value;
  for (const auto& [path, value] : wanted) all[path].wanted = value;
  const auto mode = all.find("Mode");
  const bool new_mode = mode != all.end() && mode->second.live != mode->second.wanted;
  std::vector<FieldChange> changes;
  for (auto& [path, change] : all) {
    if (change.live == change.wanted) continue;
    change.path = path;
    const bool of_one_mode = new_mode && path.starts_with("Mode.");
    // Defaults are left out of the fields, but a scale to 1 should read as one.
    for (const auto& [name, value] : kDefaultValues) {
      if (!path.ends_with(name) || value == "null" || of_one_mode) continue;
      change.live = change.live.value_or(std::string(value));
      change.wanted = change.wanted.value_or(std::string(value));
    }
    if (show_env && path.starts_with("TaskTemplate.ContainerSpec.Env[")) {
      for (auto* side : {&change.live, &change.wanted}) {
        if (*side) *side = VariableValue(**side);
      }
    } else if (MayBeSecret(change.path, change.live.value_or("") + change.wanted.value_or(""))) {
      if (change.live) change.live = "(hidden)";
      if (change.wanted) change.wanted = "(hidden)";
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace swarmctl::stack
