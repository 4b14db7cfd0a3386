#include "stack/data/local_data.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/observe.hpp"
#include "planning/health/assess.hpp"
#include "planning/model/keeping.hpp"
#include "stack/live/fields.hpp"
#include "state/own_config.hpp"

namespace swarmctl::stack {
namespace {

state::OwnConfig OwnConfigIn(const Cluster& cluster, std::string_view name,
                             std::string_view label) {
  const auto* live = cluster.Find(Kind::kConfig, name);
  if (live == nullptr) return {.name = std::string(name)};
  return state::DecodeOwnConfig(JsonView(live->raw), label);
}

state::OwnConfig DataConfigIn(const Cluster& cluster) {
  return OwnConfigIn(cluster, state::kDataConfig, state::kDataLabel);
}

}  // namespace

std::set<std::string> DataNames(JsonView spec) {
  std::set<std::string> names;
  for (auto& mount : state::DecodeDataMounts(spec["TaskTemplate"]["ContainerSpec"]["Mounts"])) {
    names.insert(std::move(mount.name));
  }
  return names;
}

bool MountsData(const compose::UnresolvedStack& stack) {
  return std::ranges::any_of(
      stack.services, [](const auto& one) { return !DataNames(JsonView(one.spec)).empty(); });
}

bool MountsData(std::string_view stack, const Cluster& cluster) {
  return std::ranges::any_of(cluster.services, [&](const auto& entry) {
    return entry.second.Owner() == stack && !DataNames(entry.second.Spec()).empty();
  });
}

json::object PublishedRecord(const Cluster& cluster) {
  return OwnConfigIn(cluster, state::kStatusConfig, state::kStatusLabel).record;
}

state::Store StoreOf(const Cluster& cluster) {
  std::vector<state::Service> services;
  for (const auto& [name, live] : cluster.services) {
    if (auto service = state::DecodeService(JsonView(live.raw))) {
      services.push_back(std::move(*service));
    }
  }
  auto tasks = cluster.other_tasks;
  for (const auto& [service, own] : cluster.stack_tasks.by_service) {
    tasks.insert(tasks.end(), own.begin(), own.end());
  }
  std::vector<state::Node> nodes;
  for (const auto& [id, node] : cluster.stack_tasks.nodes.Nodes()) nodes.push_back(*node);
  const auto published = PublishedRecord(cluster);
  state::Store store(std::move(nodes), std::move(services), std::move(tasks),
                     state::PublishedDataRules(JsonView(published)));
  store.SetData(
      std::make_shared<const state::DataMap>(state::DecodeDataMap(DataConfigIn(cluster))));
  planning::CatchUpOnData(store);
  return store;
}

state::Service ServiceOfSpec(const std::string& name, json::object spec,
                             const state::DataRules& rules) {
  if (ModeOf(JsonView(spec)) == "Replicated") {
    auto& replicated = ObjectAt(ObjectAt(spec, "Mode"), "Replicated");
    if (!JsonView(replicated)["Replicas"]) replicated["Replicas"] = 1;
  }
  const json::object whole{{"ID", name}, {"Spec", std::move(spec)}};
  const state::Store store({}, {state::DecodeService(JsonView(whole)).value()}, {}, rules);
  return store.Workloads().begin()->second->service;
}

bool MayBeWriting(const state::Task& task, const state::Store& store) {
  const auto health = planning::Assess(task, store);
  return task.state >= state::TaskState::kStarting && health != TaskHealth::kEnded &&
         health != TaskHealth::kLost;
}

std::string HostnameOfHome(const state::NodeId& node, const state::Store& store) {
  for (const auto& entry : store.Data().entries) {
    const auto* copy = entry.On(node);
    if (copy != nullptr && !copy->hostname.empty()) return Printable(copy->hostname);
  }
  return Printable(store.HostnameOf(node));
}

std::string DescribeLostHome(std::string_view service, std::string_view hostname) {
  return fmt::format(
      "its data is on {1}, which has left the Swarm. If that machine has joined again, or you have "
      "restored the data, `swarmctl data use {0} --node NODE` runs it there; the label {2}=move "
      "starts it without its data",
      Printable(service), hostname, state::kLocalDataLabel);
}

std::string FindDataTrouble(const state::Workload& workload, const state::Store& store) {
  if (const auto away = planning::FindAway(workload, store)) return away->Describe();
  const auto& service = workload.service;
  if (service.mode != state::Mode::kReplicated || !planning::MindsItsData(service) ||
      planning::CountServing(workload, store) >= service.replicas) {
    return "";
  }
  for (const auto& home : planning::HomesOf(service, store)) {
    if (store.Find(home) != nullptr) continue;
    return DescribeLostHome(service.name, HostnameOfHome(home, store));
  }
  return "";
}

std::optional<json::object> PlanRemembering(std::string_view stack, const Cluster& cluster) {
  const auto stored = state::DecodeDataMap(DataConfigIn(cluster));
  if (!stored.unreadable.empty() || !MountsData(stack, cluster)) return std::nullopt;
  const auto observed = planning::WithinBound(StoreOf(cluster).Data(), stored);
  const bool news = std::ranges::any_of(cluster.services, [&](const auto& entry) {
    return entry.second.Owner() == stack &&
           !std::ranges::equal(planning::EntriesOf(stored, entry.first),
                               planning::EntriesOf(observed, entry.first));
  });
  if (!news) return std::nullopt;
  return EncodeDataMap(observed);
}

}  // namespace swarmctl::stack
