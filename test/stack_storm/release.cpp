#include "test/stack_storm/release.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "clients/base64.hpp"
#include "test/support/swarm/objects.hpp"

namespace swarmctl::test {
namespace {

json::object ServiceInFile(const std::string& name, const Running& runs, const StackStyle& style) {
  json::object service{{"image", runs.image}};
  const auto deploy = [&]() -> json::object& { return ObjectAt(service, "deploy"); };
  if (runs.replicas == 0) deploy()["mode"] = "global";
  if (runs.replicas > 1) deploy()["replicas"] = runs.replicas;
  if (style.start_first) ObjectAt(deploy(), "update_config")["order"] = "start-first";
  if (style.rolls_back) ObjectAt(deploy(), "update_config")["failure_action"] = "rollback";
  if (runs.image.starts_with("slow")) service["stop_grace_period"] = "80s";
  if (!runs.page.empty()) service["configs"] = json::array{"page"};
  if (!runs.password.empty()) service["secrets"] = json::array{"password"};
  if (name == "db") service["volumes"] = json::array{"data:/data"};
  if (name == "db" && style.keeps) ObjectAt(deploy(), "labels")["swarmctl.local-data"] = "keep";
  if (name == "web" && style.web_waits) {
    ObjectAt(ObjectAt(service, "depends_on"), "db")["condition"] = "service_healthy";
  }
  return service;
}

std::string DataOf(const ClusterState& swarm, Shelf shelf, JsonView uses, std::string_view key) {
  if (uses.Array().empty()) return "";
  const auto* object = FindObject(swarm, shelf, uses.Items().front()[key].Text());
  if (object == nullptr) return "(gone)";
  return clients::DecodeBase64(JsonView(object->spec)["Data"].Text()).value();
}

}  // namespace

std::string Describe(const Release& release) {
  std::string text;
  for (const auto& [name, runs] : release) {
    text +=
        fmt::format("[{} {} x{} {} {}]", name, runs.image, runs.replicas, runs.page, runs.password);
  }
  return text;
}

bool IsBroken(const Release& release) {
  return std::ranges::any_of(release, [](const auto& service) {
    return !service.second.image.starts_with("app") && !service.second.image.starts_with("slow");
  });
}

Invocation ApplyOf(const Release& release, const StackStyle& style) {
  Invocation apply;
  json::object file{{"volumes", {{"data", json::object()}}}};
  for (const auto& [name, runs] : release) {
    ObjectAt(file, "services")[name] = ServiceInFile(name, runs, style);
    if (!runs.page.empty()) ObjectAt(ObjectAt(file, "configs"), "page")["content"] = runs.page;
    if (runs.password.empty()) continue;
    ObjectAt(ObjectAt(file, "secrets"), "password")["environment"] = "PASSWORD";
    apply.variables["PASSWORD"] = runs.password;
  }
  apply.file = ToJsonText(file);
  return apply;
}

Running RunningIn(const ClusterState& swarm, const Revision& spec) {
  const auto container = spec.Task()["ContainerSpec"];
  const auto image = container["Image"].Text();
  return {std::string(image.substr(0, image.find('@'))), spec.replicas,
          DataOf(swarm, &ClusterState::configs, container["Configs"], "ConfigID"),
          DataOf(swarm, &ClusterState::secrets, container["Secrets"], "SecretID")};
}

Release ReleaseInSpecs(const ClusterState& swarm) {
  Release release;
  for (const auto& [id, service] : swarm.services) {
    release[service.name.substr(service.name.find('_') + 1)] = RunningIn(swarm, *service.current);
  }
  return release;
}

}  // namespace swarmctl::test
