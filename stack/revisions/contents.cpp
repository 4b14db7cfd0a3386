#include "stack/revisions/contents.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "clients/base64.hpp"
#include "clients/digest.hpp"
#include "stack/data/edits.hpp"

namespace swarmctl::stack {
namespace {

using Uses = std::set<std::pair<Kind, std::string>>;

// Without what differs from one time or one write to the next.
json::object Portable(json::object spec, const NetworkNames& networks) {
  state::EraseLabel(spec, kRegistryAuthLabel);
  auto& task = ObjectAt(spec, "TaskTemplate");
  task.erase("ForceUpdate");
  const auto each = [](json::object& parent, std::string_view list, const auto& change) {
    if (JsonView(parent)[list].Array().empty()) return;
    for (auto& item : parent[list].get_array()) {
      if (item.is_object()) change(item.get_object());
    }
  };
  each(task, "Networks", [&](json::object& use) {
    const auto named = networks.find(JsonView(use)["Target"].Text());
    if (named != networks.end()) use["Target"] = named->second;
  });
  auto& container = ObjectAt(task, "ContainerSpec");
  each(container, "Secrets", [](json::object& use) { use.erase("SecretID"); });
  each(container, "Configs", [](json::object& use) { use.erase("ConfigID"); });
  if (JsonView(container)["Privileges"]["CredentialSpec"]["Config"]) {
    ObjectAt(ObjectAt(container, "Privileges"), "CredentialSpec").erase("Config");
  }
  return spec;
}

Uses UsesOf(const Contents& contents) {
  Uses uses;
  for (const auto& [name, service] : contents.services) {
    const auto task = JsonView(service.spec)["TaskTemplate"];
    for (const auto use : task["Networks"].Items()) {
      const auto network = use["Target"].Text();
      if (network != "host" && network != "bridge" && network != "none") {
        uses.emplace(Kind::kNetwork, network);
      }
    }
    for (const auto use : task["ContainerSpec"]["Secrets"].Items()) {
      uses.emplace(Kind::kSecret, use["SecretName"].Text());
    }
    for (const auto use : task["ContainerSpec"]["Configs"].Items()) {
      uses.emplace(Kind::kConfig, use["ConfigName"].Text());
    }
  }
  return uses;
}

// Without what the Engine chose by itself.
json::object NetworkSpecOf(JsonView network) {
  json::object spec;
  for (const auto* key : {"Name", "Driver", "Internal", "Attachable", "Labels", "Options"}) {
    if (network[key]) spec[key] = network[key].Copy();
  }
  if (network["Options"]) {
    for (const auto option : kEngineNetworkOptions) ObjectAt(spec, "Options").erase(option);
  }
  if (const auto driver = network["IPAM"]["Driver"])
    ObjectAt(spec, "IPAM")["Driver"] = driver.Copy();
  json::array subnets;
  for (const auto pool : network["IPAM"]["Config"].Items()) {
    subnets.push_back(json::object{{"Subnet", pool["Subnet"].Text()}});
  }
  if (!subnets.empty()) ObjectAt(spec, "IPAM")["Config"] = std::move(subnets);
  return spec;
}

// A secret of another tool has no fingerprint, so it is known by its ID. One from a driver holds
// no data, so its name is enough.
std::string DigestOf(Kind kind, JsonView spec, std::string_view id) {
  if (kind == Kind::kConfig) return clients::Sha256(spec["Data"].Text());
  const auto fingerprint = spec["Labels"][kFingerprintLabel];
  return clients::Sha256(spec["Driver"] ? "" : fingerprint ? fingerprint.Text() : id);
}

void AddOwned(Kind kind, const std::string& name, JsonView spec, std::string_view id,
              Contents& contents) {
  if (kind == Kind::kNetwork) {
    contents.networks[name] = {.name = name, .spec = NetworkSpecOf(spec)};
    return;
  }
  auto& digests = kind == Kind::kSecret ? contents.secret_digests : contents.config_digests;
  digests[name] = DigestOf(kind, spec, id);
  auto data = clients::DecodeBase64(spec["Data"].Text());
  if (kind == Kind::kSecret || !data) return;
  auto& config = contents.configs[name] = {.name = name, .spec = spec.Object(), .data = *data};
  config.spec.erase("Data");
}

bool IsAsRecorded(const Live& live, const Contents& contents) {
  const auto& digests =
      live.kind == Kind::kSecret ? contents.secret_digests : contents.config_digests;
  const auto recorded = digests.find(live.Name());
  return live.kind == Kind::kNetwork || recorded == digests.end() ||
         recorded->second == DigestOf(live.kind, live.Spec(), live.Id());
}

}  // namespace

Contents LiveContents(std::string_view stack, const Cluster& cluster) {
  return PlannedContents(stack, cluster, {}, false);
}

Contents PlannedContents(std::string_view stack, const Cluster& cluster, const Plan& plan,
                         bool prune) {
  Contents contents;
  for (const auto& [name, live] : cluster.services) {
    if (live.Owner() != stack) continue;
    auto spec = WithoutEdits(live);
    contents.services[name] = {
        .name = name, .spec = Portable(spec ? *spec : live.Spec().Object(), cluster.network_names)};
  }
  std::map<std::pair<Kind, std::string>, const Step*> planned;
  for (const auto& step : plan.steps) {
    planned[{step.kind, step.name}] = &step;
    if (step.kind != Kind::kService) continue;
    auto& service = contents.services[step.name];
    service.name = step.name;
    service.depends_on = step.after;
    service.must_complete = step.must_complete;
    if (step.action != Action::kKeep) service.spec = Portable(step.spec, cluster.network_names);
    if (step.action == Action::kRemove) contents.services.erase(step.name);
  }
  for (const auto& job : plan.skipped_jobs) {
    const auto service = contents.services.find(job.name);
    if (service != contents.services.end()) service->second.must_complete = job.must_complete;
  }
  for (const auto& step : plan.unused) {
    if (prune && step.kind == Kind::kService) contents.services.erase(step.name);
  }
  for (const auto& use : UsesOf(contents)) {
    const auto& [kind, name] = use;
    if (const auto step = planned.find(use); step != planned.end()) {
      AddOwned(kind, name, JsonView(step->second->spec), step->second->id, contents);
    } else if (const auto* live = cluster.Find(kind, name);
               live != nullptr && live->Owner() == stack) {
      AddOwned(kind, name, live->Spec(), live->Id(), contents);
    }
  }
  return contents;
}

std::vector<Step> FindDrift(const Contents& live, const Contents& wanted,
                            const PlanOptions& options) {
  std::vector<Step> steps;
  for (const auto& [name, service] : wanted.services) {
    const auto found = live.services.find(name);
    if (found == live.services.end()) {
      steps.push_back({.action = Action::kCreate, .name = name});
      continue;
    }
    auto fields = Compare(ServiceFields(JsonView(found->second.spec), {}),
                          ServiceFields(JsonView(service.spec), {}), options.show_env);
    std::erase_if(fields, [&](const FieldChange& field) {
      return options.keep_replicas && field.path == "Mode.Replicated.Replicas";
    });
    if (fields.empty()) continue;
    steps.push_back({.action = Action::kUpdate, .name = name, .fields = std::move(fields)});
  }
  for (const auto& [name, service] : live.services) {
    if (!wanted.services.contains(name)) steps.push_back({.action = Action::kRemove, .name = name});
  }
  return steps;
}

bool SameContents(const Contents& one, const Contents& other, const PlanOptions& options) {
  return one.secret_digests == other.secret_digests && one.config_digests == other.config_digests &&
         FindDrift(one, other, options).empty();
}

std::vector<std::string> FindMissing(const Contents& contents, const Cluster& cluster,
                                     const std::vector<Step>& removed) {
  std::vector<std::string> missing;
  for (const auto& [kind, name] : UsesOf(contents)) {
    if (kind == Kind::kNetwork && contents.networks.contains(name)) continue;
    if (kind == Kind::kConfig && contents.configs.contains(name)) continue;
    const auto* live = cluster.Find(kind, name);
    if (live != nullptr && IsAsRecorded(*live, contents) &&
        std::ranges::count(removed, live->Id(), &Step::id) == 0) {
      continue;
    }
    missing.push_back(fmt::format("the {} {}", Name(kind), Printable(name)));
  }
  return missing;
}

compose::UnresolvedStack AsStack(std::string_view stack, const Contents& contents,
                                 const Cluster& cluster, std::string_view where) {
  compose::UnresolvedStack all;
  all.name = stack;
  const auto add = [&](std::vector<compose::Resource>& list,
                       const compose::Resource& one) -> auto& {
    auto& added = list.emplace_back(one);
    added.where = Printable(fmt::format("{}: {}", where, one.name));
    return added;
  };
  for (const auto& [name, recorded] : contents.services) {
    auto& service = add(all.services, recorded);
    // Going back is urgent, so nothing may keep a service from its old spec. Only a task that runs
    // once waits, since it has no second try.
    const bool once = service.must_complete || IsJob(JsonView(service.spec));
    if (!once) service.depends_on.clear();
    for (auto& dependency : service.depends_on) dependency.required = false;
  }
  for (const auto& [name, network] : contents.networks) add(all.networks, network);
  // A config that is still there is used by its name, as if it were external.
  for (const auto& [name, config] : contents.configs) {
    const auto* live = cluster.Find(Kind::kConfig, name);
    if (live == nullptr || !IsAsRecorded(*live, contents)) add(all.configs, config);
  }
  return all;
}

}  // namespace swarmctl::stack
