#include "test/support/swarm/revision.hpp"

#include <algorithm>

namespace swarmctl::test {
namespace {

json::object* ChildObject(json::object& parent, std::string_view key) {
  if (JsonView(parent)[key]) return &ObjectAt(parent, key);
  parent.erase(key);
  return nullptr;
}

void DropIfZero(json::object& parent, std::string_view key) {
  const auto field = JsonView(parent)[key];
  if (field.Array().empty() && field.Number() == 0) parent.erase(key);
}

void StoreUpdatePolicy(json::object* policy) {
  if (policy == nullptr) return;
  policy->emplace("Parallelism", 0);
  policy->emplace("FailureAction", "pause");
  policy->emplace("MaxFailureRatio", 0);
  policy->emplace("Order", "stop-first");
  DropIfZero(*policy, "Delay");
  DropIfZero(*policy, "Monitor");
}

UpdatePolicy DecodeUpdatePolicy(JsonView policy) {
  UpdatePolicy decoded;
  if (!policy) return decoded;
  decoded.parallelism = policy["Parallelism"].Integer();
  decoded.delay = Duration(policy["Delay"].Integer());
  if (policy["Monitor"]) decoded.monitor = Duration(policy["Monitor"].Integer());
  decoded.on_failure = policy["FailureAction"].String();
  decoded.most_failures = policy["MaxFailureRatio"].Number();
  decoded.start_first = policy["Order"].Text() == "start-first";
  return decoded;
}

// To Swarm, an absent object and an empty one differ.
bool SameObject(JsonView a, JsonView b) { return !a == !b && a.Object() == b.Object(); }

bool HasTaskFieldsOf(const json::object& task, const json::object& other) {
  return std::ranges::all_of(other, [&](const auto& field) {
    const auto* ours = task.if_contains(field.key());
    return field.key() == "Placement" || (ours != nullptr && *ours == field.value());
  });
}

}  // namespace

json::object AsStored(json::object spec) {
  ObjectAt(spec, "Labels");
  StoreUpdatePolicy(ChildObject(spec, "UpdateConfig"));
  StoreUpdatePolicy(ChildObject(spec, "RollbackConfig"));
  if (auto* endpoint = ChildObject(spec, "EndpointSpec")) endpoint->emplace("Mode", "vip");
  if (JsonView(spec)["Mode"]["Replicated"]) {
    auto& replicas = ObjectAt(ObjectAt(spec, "Mode"), "Replicated")["Replicas"];
    if (replicas.is_null()) replicas = 1;
  }
  auto& task = ObjectAt(spec, "TaskTemplate");
  DropIfZero(task, "Networks");
  task.emplace("ForceUpdate", 0);
  task.emplace("Runtime", "container");
  ObjectAt(task, "ContainerSpec").emplace("Isolation", "default");
  if (auto* restart = ChildObject(task, "RestartPolicy")) {
    restart->emplace("Condition", "any");
    restart->emplace("MaxAttempts", 0);
  }
  if (auto* placement = ChildObject(task, "Placement")) {
    for (const auto* key : {"Constraints", "Preferences", "Platforms", "MaxReplicas"}) {
      DropIfZero(*placement, key);
    }
  }
  return spec;
}

Revision::Revision(json::object posted, std::int64_t spec_version, Sender from,
                   std::string_view engine)
    : spec(AsStored(std::move(posted))),
      version(spec_version),
      sender(std::move(from)),
      text(ToJsonText(spec)),
      task_text(ToJsonText(spec.at("TaskTemplate"))),
      start_interval(engine >= "25" && Task()["ContainerSpec"]["Healthcheck"]),
      replicas(View()["Mode"]["Replicated"]["Replicas"].Integer()),
      update(DecodeUpdatePolicy(View()["UpdateConfig"])),
      rollback(DecodeUpdatePolicy(View()["RollbackConfig"])),
      constraints(Placement()["Constraints"].Strings()),
      memory(Task()["Resources"]["Reservations"]["MemoryBytes"].Integer()),
      nano_cpus(Task()["Resources"]["Reservations"]["NanoCPUs"].Integer()) {
  if (View()["Mode"]["Replicated"]) mode = Mode::kReplicated;
  if (View()["Mode"]["Global"]) mode = Mode::kGlobal;
  const auto restart = Task()["RestartPolicy"];
  restarts = restart["Condition"].Text() != "none";
  if (restart["Delay"]) restart_delay = Duration(restart["Delay"].Integer());
  most_restarts = restart["MaxAttempts"].Integer();
  for (const auto port : View()["EndpointSpec"]["Ports"].Items()) {
    const auto number = port["PublishedPort"].Integer();
    if (port["PublishMode"].Text() != "host" || number == 0) continue;
    host_ports.push_back(std::to_string(number) + (port["Protocol"].Text() == "udp" ? "u" : "t"));
  }
  for (const auto network : Task()["Networks"].Items()) {
    networks.push_back(network["Target"].String());
  }
}

bool Revision::SameSpec(const Revision& other) const {
  return spec == other.spec && start_interval == other.start_interval &&
         sender.credential == other.sender.credential;
}

bool Revision::SamePlacement(const Revision& other) const {
  return SameObject(Placement(), other.Placement());
}

bool Revision::SameEndpoint(const Revision& other) const {
  return SameObject(View()["EndpointSpec"], other.View()["EndpointSpec"]);
}

bool Revision::SameContainer(const Revision& other) const {
  return HasTaskFieldsOf(Task().Object(), other.Task().Object()) &&
         HasTaskFieldsOf(other.Task().Object(), Task().Object());
}

}  // namespace swarmctl::test
