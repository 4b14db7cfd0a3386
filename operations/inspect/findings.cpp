#include "operations/inspect/findings.hpp"

#include <fmt/core.h>

#include "informers/cluster_list.hpp"
#include "operations/config/config.hpp"
#include "operations/install/installed.hpp"
#include "operations/leader/published.hpp"
#include "planning/data/observe.hpp"
#include "planning/doctor/data_checks.hpp"
#include "planning/doctor/diagnose.hpp"
#include "stack/data/edits.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::cmd {
namespace {

constexpr Duration kLabelListTimeout = std::chrono::seconds(60);

using ServiceAndLabels = std::pair<state::ServiceId, planning::TypedLabels>;

Result<ServiceAndLabels> DecodeTypedLabels(JsonView service) {
  const auto spec = service["Spec"];
  planning::TypedLabels labels{spec["Labels"].StringMap(),
                               spec["TaskTemplate"]["ContainerSpec"]["Labels"].StringMap()};
  // No owner typed these: `stack apply` writes them.
  labels.service.erase(std::string(stack::kEditsLabel));
  labels.service.erase(std::string(stack::kRegistryAuthLabel));
  return ServiceAndLabels(state::ServiceId{service["ID"].String()}, std::move(labels));
}

Result<std::size_t> SizeOfConfig(JsonView config) {
  auto size = config["Spec"]["Data"].Text().size() / 4 * 3;  // It is in base64 here.
  for (const auto& label : config["Spec"]["Labels"].Object())
    size += JsonView(label.value()).Text().size();
  return size;
}

// The settings, and what the controller says of itself.
Result<planning::DoctorFacts> ReadControllerFacts(const Environment& environment,
                                                  const clients::DockerHost& docker) {
  const auto connection = clients::Connect(docker);
  auto& engine = *connection;
  const auto merged = WithLeadersSettings(engine, environment);
  if (!merged) return merged.error();
  const auto config = ParseClusterConfig(*merged, docker);
  if (!config) return config.error();
  planning::DoctorFacts facts{config->settings};
  const auto published = ReadPublishedStatus(engine);
  if (!published) {
    const auto& error = published.error();
    if (error.kind == ErrorKind::kInvalid) {
      facts.report = planning::LeadersReport{.unreadable = error.message};
    } else if (error.kind != ErrorKind::kNotFound) {
      return error;
    }
    return facts;
  }
  const auto controller = JsonView(*published)["controller"];
  const bool unhealthy = controller["healthy"] && !controller["healthy"].Flag();
  facts.controller = {controller["service"].String()};
  facts.report = planning::LeadersReport{.from_task = !facts.controller.Empty(),
                                         .trouble = unhealthy ? controller["detail"].String() : ""};
  return facts;
}

Result<planning::Findings> ExamineCluster(const Environment& environment,
                                          const clients::DockerHost& docker) {
  auto facts = ReadControllerFacts(environment, docker);
  if (!facts) return facts.error();

  clients::AsioLoop loop;
  clients::CurlTransport transport(loop, docker.connection);
  clients::Engine engine(loop, transport, docker.base_url);
  auto labels = loop.Await<std::vector<ServiceAndLabels>>([&](auto stop, auto then) {
    engine.List<ServiceAndLabels>({.path = "/services", .timeout = kLabelListTimeout},
                                  DecodeTypedLabels, stop, then);
  });
  if (!labels) return labels.error();
  for (auto& entry : *labels) facts->labels.insert(std::move(entry));

  const auto listed = loop.Await<std::shared_ptr<state::Store>>([&](auto stop, auto then) {
    informers::ListClusterAndData(loop, engine, stop, then, facts->settings.data);
  });
  if (!listed) return listed.error();
  planning::CatchUpOnData(**listed);
  const auto& store = **listed;
  // Before it has published anything, the controller is known only by its usual name.
  if (store.Find(facts->controller) == nullptr) {
    for (const auto& [id, workload] : store.Workloads()) {
      if (workload->service.name == install::kService) facts->controller = id;
    }
  }
  facts->now = loop.WallNow();
  if (planning::MayCorruptSnapshots(store)) {
    const auto sizes = loop.Await<std::vector<std::size_t>>([&](auto stop, auto then) {
      engine.List<std::size_t>({.path = "/configs", .timeout = kLabelListTimeout}, SizeOfConfig,
                               stop, then);
    });
    if (!sizes) return sizes.error();
    for (const auto size : *sizes) facts->config_bytes += size;
  }
  return planning::Diagnose(store, *facts);
}

}  // namespace

Result<json::object> ReadFindings(const Environment& environment,
                                  const clients::DockerHost& docker) {
  const auto findings = ExamineCluster(environment, docker);
  if (!findings) {
    return Error{fmt::format("cannot check {}: {}", docker.name, findings.error().message),
                 findings.error().kind};
  }
  json::array list;
  for (const auto& finding : *findings) {
    list.emplace_back(json::object{{"severity", Name(finding.severity)},
                                   {"service", finding.service},
                                   {"node", finding.node},
                                   {"reason", finding.reason},
                                   {"advice", finding.advice}});
  }
  return json::object{{"findings", std::move(list)}};
}

}  // namespace swarmctl::cmd
