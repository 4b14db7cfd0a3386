#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/image.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/sorting.hpp"

namespace swarmctl::compose {
namespace {

void PutUnlessEmpty(json::object& object, std::string_view key, json::array items) {
  if (items.empty()) {
    object.erase(key);
  } else {
    object[key] = std::move(items);
  }
}

std::string ConvertImage(const Node& service, Report& report) {
  const auto& image = service["image"];
  if (image.type == Node::Type::kInvalid || IsImageId(image.text)) return image.text;
  if (image.text.empty()) {
    report.Fail(image ? image.place : service.place, "a service needs an image");
    return {};
  }
  const auto parsed = ParseImage(image.text);
  if (!parsed) report.Fail(image.place, parsed.error().message);
  return parsed ? parsed->Text() : "";
}

std::set<std::string> Capabilities(const Node& list) {
  std::set<std::string> names;
  for (const auto& item : list.children) {
    std::string name(Trim(item.text));
    for (auto& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    if (name == "ALL") return {name};
    if (name != "RESET") names.insert(name.starts_with("CAP_") ? name : "CAP_" + name);
  }
  return names;
}

// A capability that is both added and dropped is added.
void PutCapabilities(const Node& service, json::object& container) {
  const auto added = Capabilities(service["cap_add"]);
  auto dropped = Capabilities(service["cap_drop"]);
  for (const auto& name : added) dropped.erase(name);
  PutUnlessEmpty(container, "CapabilityAdd", json::array(added.begin(), added.end()));
  PutUnlessEmpty(container, "CapabilityDrop", json::array(dropped.begin(), dropped.end()));
}

void ListUlimits(json::object& container) {
  json::array limits;
  for (const auto& limit : JsonView(container)["Ulimits"].Object()) {
    const JsonView bounds(limit.value());
    limits.push_back(json::object{{"Name", limit.key()},
                                  {"Hard", bounds["Hard"].Integer()},
                                  {"Soft", bounds["Soft"].Integer()}});
  }
  PutUnlessEmpty(container, "Ulimits", std::move(limits));
}

json::object ConvertContainer(const Node& service, Conversion& conversion) {
  auto& report = conversion.report;
  auto container = conversion.EmitObject(service, kServiceShape);
  container["Image"] = ConvertImage(service, report);
  conversion.AddNamespaceLabel(container);
  PutUnlessEmpty(container, "Env", ConvertEnvironment(service, conversion));
  PutUnlessEmpty(container, "Mounts", ConvertMounts(service, conversion));
  for (const auto kind : {DataKind::kSecret, DataKind::kConfig}) {
    PutUnlessEmpty(container, WordsFor(kind).list,
                   ConvertFileReferences(service, kind, conversion));
  }
  PutCapabilities(service, container);
  ListUlimits(container);
  if (service["dns"] || service["dns_search"]) ObjectAt(container, "DNSConfig");

  auto& privileges = ObjectAt(container, "Privileges");
  const auto sources = JsonView(privileges)["CredentialSpec"].Object().size();
  if (sources == 0) privileges.erase("CredentialSpec");
  if (sources > 1) {
    report.Fail(service["credential_spec"].place, "give only one of config, file and registry");
  }
  if (const auto& health = service["healthcheck"]; health["disable"].Value().Flag()) {
    const auto& test = health["test"];
    // A later file may switch off the check that an earlier one set up.
    if (!test.children.empty() && test.place.file == health["disable"].place.file) {
      report.Fail(health.place, "give either test or disable, not both");
    }
    container["Healthcheck"] = json::object{{"Test", json::array{"NONE"}}};
  }
  if (container.contains("OomScoreAdj")) {
    report.Warn(service["oom_score_adj"].place, "this is applied; docker stack deploy drops it");
  }
  return container;
}

json::object ConvertMode(const Node& deploy, Conversion& conversion) {
  const auto& mode = deploy["mode"];
  const auto& replicas = deploy["replicas"];
  if (mode.text.ends_with("-job")) conversion.needs.push_back({mode.place.Text(), 41});
  json::object result;
  if (mode.text.empty() || mode.text == "replicated") {
    auto& replicated = ObjectAt(result, "Replicated");
    if (replicas) replicated["Replicas"] = replicas.value;
  } else if (mode.text == "replicated-job") {
    auto& job = ObjectAt(result, "ReplicatedJob");
    if (replicas) job = {{"MaxConcurrent", replicas.value}, {"TotalCompletions", replicas.value}};
  } else if (mode.text == "global" || mode.text == "global-job") {
    ObjectAt(result, mode.text == "global" ? "Global" : "GlobalJob");
    if (replicas) conversion.report.Fail(replicas.place, "a global service cannot have replicas");
  } else {
    conversion.report.Fail(
        mode.place, fmt::format("unknown mode {}{}", Quote(mode.text),
                                Suggestion(mode.text, {"replicated", "global", "replicated-job",
                                                       "global-job"})));
  }
  return result;
}

// `restart` counts only where deploy.restart_policy is absent.
void PutFallbackRestart(const Node& restart, json::object& task, Report& report) {
  if (restart.text.empty()) return;
  if (task.contains("RestartPolicy")) {
    return report.Warn(restart.place, "this key has no effect beside deploy.restart_policy");
  }
  const auto [name, count] = Cut(restart.text, ':');
  const auto attempts = count && !count->empty() ? ParseInteger(*count).value_or(-1) : 0;
  if (attempts >= 0 && name == "no") {
    report.Warn(restart.place,
                "this has no effect in Swarm; set deploy.restart_policy.condition to none");
  } else if (attempts >= 0 && (name == "always" || name == "unless-stopped")) {
    task["RestartPolicy"] = json::object{{"Condition", "any"}};
  } else if (attempts >= 0 && name == "on-failure") {
    task["RestartPolicy"] = json::object{{"Condition", "on-failure"}, {"MaxAttempts", attempts}};
  } else {
    report.Fail(restart.place,
                fmt::format("expected no, always, unless-stopped or on-failure[:N], not {}",
                            Quote(restart.text)));
  }
}

json::object ConvertEndpoint(const Node& service, Conversion& conversion) {
  json::object endpoint;
  if (const auto& mode = service["deploy"]["endpoint_mode"].text; !mode.empty()) {
    endpoint["Mode"] = ToLower(mode);
  }
  std::vector<const Node*> sorted;
  for (const auto& port : service["ports"].children) sorted.push_back(&port);
  SortBy(sorted, [](const Node* port) { return (*port)["published"].Value().Integer(); });
  json::array ports;
  for (const auto* port : sorted) ports.push_back(conversion.EmitObject(*port, kPortShape));
  PutUnlessEmpty(endpoint, "Ports", std::move(ports));
  return endpoint;
}

}  // namespace

Resource ConvertService(const Node& service, Conversion& conversion) {
  Resource resource{service.key, conversion.Scoped(service.key), service.place.Text()};
  resource.depends_on = ConvertDependencies(service, conversion);
  auto& spec = resource.spec;
  spec["Name"] = resource.name;
  conversion.EmitInto(spec, service["deploy"], kDeployShape);
  ObjectAt(spec, "Labels")[kImageLabel] = service["image"].text;
  conversion.AddNamespaceLabel(spec);

  auto& task = ObjectAt(spec, "TaskTemplate");
  task["ContainerSpec"] = ConvertContainer(service, conversion);
  task["Networks"] = ConvertAttachments(service, conversion);
  if (const auto& logging = service["logging"]) {
    task["LogDriver"] = conversion.EmitObject(logging, kLoggingShape);
  }
  PutFallbackRestart(service["restart"], task, conversion.report);
  // Docker's CLI sends these even when empty, and to Swarm absent is not the same.
  ObjectAt(task, "Resources");
  ObjectAt(task, "Placement");

  spec["Mode"] = ConvertMode(service["deploy"], conversion);
  spec["EndpointSpec"] = ConvertEndpoint(service, conversion);
  for (const auto* key : {"UpdateConfig", "RollbackConfig"}) {
    if (spec.contains(key)) ObjectAt(spec, key).emplace("Parallelism", 1);
  }
  return resource;
}

}  // namespace swarmctl::compose
