#include <fmt/format.h>
#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "stack/plan/planning.hpp"

namespace swarmctl::stack {
namespace {

using compose::Dependency;
using ServiceSteps = std::map<std::string, Step*, std::less<>>;

// The services from `from` to `to`, each of which comes after the next; empty if there are none.
std::deque<std::string_view> FindChain(const ServiceSteps& steps, std::string_view from,
                                       std::string_view to) {
  std::map<std::string_view, std::string_view> reached_from{{from, {}}};
  for (std::deque open{from}; !open.empty() && !reached_from.contains(to); open.pop_front()) {
    for (const auto& next : steps.find(open.front())->second->after) {
      if (reached_from.emplace(next.service, open.front()).second) open.emplace_back(next.service);
    }
  }
  std::deque<std::string_view> chain;
  if (!reached_from.contains(to)) return chain;
  for (auto at = to; !at.empty(); at = reached_from.at(at)) chain.push_front(at);
  return chain;
}

// Swarm refuses a port until the service that has it gives it up.
void OrderByPorts(const ServiceSteps& steps, const Cluster& cluster) {
  std::map<std::string, std::string> given_up_by;
  for (const auto& [name, step] : steps) {
    const auto* live = cluster.Find(Kind::kService, name);
    if (live == nullptr) continue;
    const auto still = PublishedPorts(JsonView(step->spec));
    for (const auto& [port, host_mode] : PublishedPorts(live->Spec())) {
      if (!still.contains(port)) given_up_by[port] = name;
    }
  }
  for (const auto& [name, step] : steps) {
    for (const auto& [port, host_mode] : PublishedPorts(JsonView(step->spec))) {
      const auto giver = given_up_by.find(port);
      if (giver == given_up_by.end() || !FindChain(steps, giver->second, name).empty()) continue;
      step->after.push_back({giver->second});
    }
  }
}

// Stacks with a cycle were deployed before depends_on had an effect, so one entry of it is dropped.
void OrderByDependencies(const ServiceSteps& steps, bool those_that_wait, Planning& planning) {
  for (const auto& service : planning.stack.services) {
    for (const auto& dependency : service.depends_on) {
      if ((dependency.condition != Dependency::kStarted) != those_that_wait) continue;
      if (!steps.contains(dependency.service) || !steps.contains(service.name)) continue;
      const auto chain = FindChain(steps, dependency.service, service.name);
      if (chain.empty()) {
        steps.at(service.name)->after.push_back(dependency);
        continue;
      }
      planning.plan.warnings.push_back(
          fmt::format("{}: its dependency on {} is ignored, as it closes the cycle {} -> {}",
                      service.where, dependency.service, service.name, fmt::join(chain, " -> ")));
    }
  }
}

// The length of the longest chain of services that each comes after.
std::map<std::string, std::size_t> DepthsOf(const ServiceSteps& steps) {
  std::map<std::string, std::size_t> depths;
  for (bool deeper = true; deeper;) {
    deeper = false;
    for (const auto& [name, step] : steps) {
      for (const auto& earlier : step->after) {
        if (depths[name] > depths[earlier.service]) continue;
        depths[name] = depths[earlier.service] + 1;
        deeper = true;
      }
    }
  }
  return depths;
}

}  // namespace

void PutInOrder(Planning& planning) {
  ServiceSteps services;
  for (auto& step : planning.plan.steps) {
    if (step.kind == Kind::kService && step.action != Action::kRemove) services[step.name] = &step;
  }
  OrderByPorts(services, planning.cluster);
  // A cycle then costs an entry that only orders, if it has one.
  OrderByDependencies(services, true, planning);
  OrderByDependencies(services, false, planning);
  auto depths = DepthsOf(services);
  // Removals come first. New services go before updates, which may come to need them.
  std::ranges::sort(planning.plan.steps, {}, [&](const Step& step) {
    const bool service = step.kind == Kind::kService;
    return std::tuple(step.action != Action::kRemove, step.kind, service ? depths[step.name] : 0,
                      service && step.action == Action::kUpdate, std::string_view(step.name));
  });
}

}  // namespace swarmctl::stack
