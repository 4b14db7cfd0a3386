#include "stack/plan/plan.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "stack/files/reserved.hpp"
#include "stack/plan/planning.hpp"
#include "state/address.hpp"

namespace swarmctl::stack {
namespace {

void CheckExternalNetworks(Planning& planning) {
  const auto& cluster = planning.cluster;
  for (const auto& name : planning.stack.external_networks) {
    const auto by_id = cluster.network_names.find(name);
    const auto* live =
        cluster.Find(Kind::kNetwork, by_id == cluster.network_names.end() ? name : by_id->second);
    if (live == nullptr) {
      planning.errors.push_back(fmt::format("the external network {} does not exist", Quote(name)));
    } else if (live->Spec()["Scope"].Text() != "swarm") {
      planning.errors.push_back(fmt::format(
          "the external network {} is local to one node; services need swarm scope", Quote(name)));
    } else if (live->Spec()["Ingress"].Flag()) {
      planning.errors.push_back(fmt::format(
          "no service can join the ingress network {}; publish a port instead", Quote(name)));
    }
  }
}

// Docker 25 began to refuse a subnet with bits set beyond its prefix.
void CheckNewSubnets(const compose::Resource& network, Planning& planning) {
  if (ParseInteger(Split(planning.cluster.api_version, '.').back()) < 44) return;
  for (const auto pool : JsonView(network.spec)["IPAM"]["Config"].Items()) {
    const auto subnet = pool["Subnet"].Text();
    const auto meant = state::CanonicalSubnet(subnet);
    if (!meant || state::CanonicalAddress(Split(subnet, '/').front()) ==
                      state::CanonicalAddress(Split(*meant, '/').front())) {
      continue;
    }
    planning.Fail(network, fmt::format("the subnet {} must be written {}", Quote(subnet), *meant));
  }
}

Step PlanNetwork(const compose::Resource& wanted, Planning& planning) {
  Step step{.kind = Kind::kNetwork, .action = Action::kCreate, .name = wanted.name};
  if (const auto* live = planning.cluster.Find(Kind::kNetwork, wanted.name);
      live != nullptr && planning.CheckOwner(wanted, *live)) {
    const JsonView spec(wanted.spec);
    step = Keep(*live);
    step.fields = Compare(NetworkFields(live->Spec(), spec), NetworkFields(spec, spec));
    if (!step.fields.empty()) {
      step.action = Action::kRecreate;
      step.reason = "Swarm cannot change a network";
    }
  }
  if (step.action != Action::kKeep) CheckNewSubnets(wanted, planning);
  step.spec = wanted.spec;
  // Without this, an Engine before API 1.44 would make a second network of the same name.
  step.spec["CheckDuplicate"] = true;
  return step;
}

// Plans the secrets and configs, and converts the stack to use the versions chosen.
Result<compose::Stack> PlanDataAndResolve(Planning& planning) {
  std::map<std::pair<Kind, std::string>, compose::Resolved> chosen;
  for (const auto& [kind, all] : {std::pair{Kind::kSecret, &planning.stack.secrets},
                                  {Kind::kConfig, &planning.stack.configs}}) {
    for (const auto& wanted : *all) {
      auto step = PlanData(kind, wanted, planning);
      chosen[{kind, wanted.name}] = {step.id.empty() ? PendingId(kind, step.name) : step.id,
                                     step.name};
      planning.plan.steps.push_back(std::move(step));
    }
  }
  const auto resolve = [&](compose::DataKind data_kind, const std::string& name) {
    const auto kind = data_kind == compose::DataKind::kSecret ? Kind::kSecret : Kind::kConfig;
    const auto* live = planning.cluster.Find(kind, name);
    std::optional<compose::Resolved> resolved;
    if (live != nullptr) resolved = {live->Id(), name};
    if (const auto own = chosen.find({kind, name}); own != chosen.end()) resolved = own->second;
    // The live labels, so that defining a protected name is caught like using one.
    if (live != nullptr) resolved->labels = live->Spec()["Labels"].Object();
    return resolved;
  };
  return compose::Convert(planning.stack, {planning.cluster.api_version, resolve});
}

void FindUnused(const compose::Stack& resolved, Planning& planning) {
  std::set<std::pair<Kind, std::string>> used;
  for (const auto& step : planning.plan.steps) used.emplace(step.kind, step.name);
  // What the stack once made, it may now declare external.
  for (const auto& name : resolved.external_networks) used.emplace(Kind::kNetwork, name);
  for (const auto& service : resolved.services) {
    const auto container = JsonView(service.spec)["TaskTemplate"]["ContainerSpec"];
    for (const auto use : container["Secrets"].Items()) {
      used.emplace(Kind::kSecret, use["SecretName"].Text());
    }
    for (const auto use : container["Configs"].Items()) {
      used.emplace(Kind::kConfig, use["ConfigName"].Text());
    }
  }
  planning.plan.unused = PlanRemoval(resolved.name, planning.cluster);
  std::erase_if(planning.plan.unused, [&](const Step& step) {
    return used.contains({step.kind, step.name}) ||
           (planning.options.restoring && step.kind != Kind::kService);
  });
  for (auto& step : planning.plan.unused) {
    if (step.kind == Kind::kService &&
        std::ranges::count(resolved.inactive_services, step.name) > 0) {
      step.reason = "none of its profiles is active";
      if (!planning.options.prune || resolved.unknown_profiles.empty()) continue;
      planning.plan.refusals.push_back(
          fmt::format("--prune would remove {}, perhaps because the profile {} is mistyped",
                      Quote(step.name), Quote(*resolved.unknown_profiles.begin())));
    }
  }
}

// Swarm runs a job on any write, so one that is skipped keeps its spec. If it cannot, it goes.
void SkipJobs(Plan& plan) {
  std::vector<Step> steps;
  for (auto& step : plan.steps) {
    const bool job =
        step.kind == Kind::kService && (step.must_complete || IsJob(JsonView(step.spec)));
    if (job && step.action == Action::kRecreate) step.action = Action::kRemove;
    (job && step.action != Action::kRemove ? plan.skipped_jobs : steps).push_back(std::move(step));
  }
  plan.steps = std::move(steps);
}

void FindObstacles(Planning& planning) {
  std::map<std::string, bool> ports;
  std::set<std::string> planned;
  std::map<std::string, std::string> recreated_networks;
  for (const auto& step : planning.plan.steps) {
    if (step.kind == Kind::kService) {
      ports.merge(PublishedPorts(JsonView(step.spec)));
      planned.insert(step.name);
    }
    if (step.action != Action::kRecreate) continue;
    if (step.kind == Kind::kNetwork) recreated_networks[step.id] = step.name;
    if (planning.options.recreate) continue;
    planning.plan.refusals.push_back(
        fmt::format("the {} {} must be removed and made again ({}); --recreate allows that",
                    Name(step.kind), Quote(step.name), step.reason));
  }
  for (const auto& [name, service] : planning.cluster.services) {
    if (planned.contains(name)) continue;
    for (const auto& [id, network] : recreated_networks) {
      if (!IsAttached(service, id)) continue;
      ClearTheWay(service, fmt::format("is on the changed network {}", Quote(network)), planning);
    }
    for (const auto& [port, host_mode] : PublishedPorts(service.Spec())) {
      const auto wanted = ports.find(port);
      if (wanted == ports.end() || (host_mode && wanted->second)) continue;
      ClearTheWay(service, fmt::format("already publishes port {}", port), planning);
    }
  }
}

}  // namespace

std::string_view Name(Action action) {
  constexpr std::array<std::string_view, 5> kNames = {"keep", "create", "update", "recreate",
                                                      "remove"};
  return kNames.at(static_cast<std::size_t>(action));
}

std::string PendingId(Kind kind, std::string_view name) {
  return fmt::format("(the new {} {})", Name(kind), name);
}

bool Planning::CheckOwner(const compose::Resource& resource, const Live& live) {
  if (live.Owner() == stack.name) return true;
  Fail(resource,
       fmt::format("the {} {} exists and belongs to {}{}", Name(live.kind), Quote(resource.name),
                   live.Owner().empty() ? "no stack" : "the stack " + Quote(live.Owner()),
                   live.kind == Kind::kService ? "" : "; declare it external to use it"));
  return false;
}

Step Keep(const Live& live) {
  return {.kind = live.kind, .name = live.Name(), .id = live.Id(), .version = live.Version()};
}

void ClearTheWay(const Live& service, std::string_view holds, Planning& planning) {
  auto& plan = planning.plan;
  const bool ours = service.Owner() == planning.stack.name;
  if (!ours || !planning.options.prune) {
    plan.refusals.push_back(fmt::format("the service {} {}{}", Quote(service.Name()), holds,
                                        ours ? "; --prune removes it" : ""));
    return;
  }
  const auto leftover = std::ranges::find(plan.unused, service.Id(), &Step::id);
  if (leftover == plan.unused.end()) return;
  leftover->reason = fmt::format("it {}", holds);
  plan.steps.push_back(std::move(*leftover));
  plan.unused.erase(leftover);
}

bool IsAttached(const Live& service, std::string_view network_id) {
  return std::ranges::any_of(service.Spec()["TaskTemplate"]["Networks"].Items(),
                             [&](JsonView use) { return use["Target"].Text() == network_id; });
}

Result<Plan> MakePlan(const compose::UnresolvedStack& stack, const Cluster& cluster,
                      const PlanOptions& options, const Registries& registries,
                      Fingerprints& fingerprints) {
  Planning planning{stack, cluster, options, registries, fingerprints};
  auto& steps = planning.plan.steps;
  if (!options.restoring) planning.errors = CheckSpecs(stack);
  CheckReserved(planning);
  CheckExternalNetworks(planning);
  for (const auto& network : stack.networks) steps.push_back(PlanNetwork(network, planning));
  if (const auto resolved = PlanDataAndResolve(planning)) {
    for (const auto& service : resolved->services) steps.push_back(PlanService(service, planning));
    FindUnused(*resolved, planning);
  } else {
    planning.errors.push_back(resolved.error().message);
  }
  if (!planning.errors.empty()) return Error{fmt::format("{}", fmt::join(planning.errors, "\n"))};
  FindObstacles(planning);
  if (options.restoring && options.skip_jobs) SkipJobs(planning.plan);
  CheckVolumes(planning);
  PutInOrder(planning);
  PlanPrecautions(planning);
  return std::move(planning.plan);
}

bool ChangesAnything(const Plan& plan, const PlanOptions& options) {
  return (options.prune && !plan.unused.empty()) ||
         std::ranges::any_of(plan.steps, [](auto& step) { return step.action != Action::kKeep; });
}

std::vector<Step> PlanRemoval(std::string_view stack, const Cluster& cluster) {
  std::vector<Step> steps;
  for (const auto kind : {Kind::kService, Kind::kConfig, Kind::kSecret, Kind::kNetwork}) {
    for (const auto& [name, live] : cluster.All(kind)) {
      if (live.Owner() == stack) steps.emplace_back(Keep(live)).action = Action::kRemove;
    }
  }
  return steps;
}

}  // namespace swarmctl::stack
