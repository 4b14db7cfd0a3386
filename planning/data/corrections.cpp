#include "planning/data/corrections.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/health/assess.hpp"
#include "planning/health/slots.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::planning {
namespace {

std::optional<std::string> WhyNotUse(const state::Service& service, const state::Node& node) {
  if (std::ranges::none_of(service.mounts, &state::DataMount::Lasts))
    return service.name + " has no named local volume and no writable bind mount";
  if (service.mode == state::Mode::kReplicated && service.replicas > 1) {
    return fmt::format(
        "{} has {} replicas, so no one node has its true copy; `swarmctl data forget --node NODE` "
        "gives up one replica's copy",
        service.name, service.replicas);
  }
  if (service.HeldByCopy())
    return fmt::format("{0} is being copied; `swarmctl move {0} --cancel` ends that", service.name);
  if (!MindsItsData(service))
    return service.name + " may move without its data, as its label or SWARMCTL_LOCAL_DATA says";
  if (node.state == state::NodeState::kDown)
    return Quote(node.hostname) + " is down; bring it back first";
  return std::nullopt;
}

// A copy that was made while its source could still change lacks the last writes, or is corrupt.
std::optional<std::string> WhyCopyMayBeStale(const state::Store& store,
                                             const state::Workload& workload,
                                             const state::Node& node) {
  const auto homes = HomesOf(workload.service, store);
  if (homes.contains(node.id) || workload.WantedOn(node.id)) return std::nullopt;
  for (const auto& task : workload.tasks) {
    if (task.node == node.id || task.Stopped() || task.state < state::TaskState::kStarting ||
        !homes.contains(task.node) || !store.NodeIsUp(task.node))
      continue;
    return fmt::format(
        "{0} is still {1} on {2}, so a copy of its data on {3} lacks its latest writes. {4} for "
        "its "
        "container to exit, copy the data again, and then repeat this",
        workload.service.name, task.Wanted() ? "running" : "stopping",
        Quote(store.HostnameOf(task.node)), Quote(node.hostname),
        task.Wanted() ? "Scale it to 0, wait" : "Wait");
  }
  return std::nullopt;
}

state::DataEntry& EntryFor(state::DataMap& map, const state::Service& service,
                           const state::DataMount& mount) {
  const state::DataEntry wanted{service.name, mount.kind, NameForSlot(mount, service.name, 1)};
  const auto key = [](const state::DataEntry& one) {
    return std::tie(one.service, one.kind, one.name);
  };
  const auto place = std::ranges::lower_bound(map.entries, key(wanted), {}, key);
  if (place != map.entries.end() && key(*place) == key(wanted)) return *place;
  return *map.entries.insert(place, wanted);
}

}  // namespace

Result<Correction> UseData(const state::Store& store, const state::Workload& workload,
                           const state::Node& node) {
  using enum state::DataCopy::Role;
  const auto& service = workload.service;
  if (const auto why = WhyNotUse(service, node)) return Error{*why};
  if (const auto why = WhyCopyMayBeStale(store, workload, node)) return Error{*why};
  if (CountServing(workload, store) > 0 && !workload.WantedOn(node.id) &&
      !NodeFilter(service.needs).Accepts(node)) {
    return Error{
        fmt::format("the constraints of {} exclude {}. If its data is really there, scale it to 0 "
                    "first, and change them afterwards",
                    service.name, Quote(node.hostname))};
  }
  Correction correction{store.Data()};
  auto& said = correction.consequences;
  for (const auto& mount : service.mounts) {
    if (!mount.Lasts()) continue;
    auto& entry = EntryFor(correction.map, service, mount);
    if (entry.On(node.id) == nullptr) {
      said.push_back(
          fmt::format("No data of {} is known to be on the node {}. Unless its {} is there, it "
                      "starts with no data.",
                      service.name, node.hostname, entry.Describe()));
    }
    std::erase_if(entry.copies, [&](const state::DataCopy& copy) { return copy.node == node.id; });
    for (auto& copy : entry.copies) {
      // What was written there is in no other copy, so it takes `data forget` to give that up.
      if (copy.role == kOther) continue;
      if (copy.role != kSpare && copy.hostname != node.hostname)
        said.push_back(fmt::format("The {} on {} is no longer protected. It is not deleted.",
                                   entry.Describe(), copy.hostname));
      copy.role = kSpare;
      copy.released = false;
    }
    entry.copies.push_back({node.id, node.hostname, kHome});
    std::ranges::sort(entry.copies, {}, &state::DataCopy::node);
    entry.seen_until = std::max(entry.seen_until, NewestTaskTime(workload.tasks));
    entry.ordered_home = true;
  }
  if (!workload.WantedOn(node.id) && CountServing(workload, store) > 0)
    said.push_back(fmt::format("{} stops, and starts again on {}.", service.name, node.hostname));
  return correction;
}

Correction ProtectAgain(const state::Store& store, const std::string& service,
                        const std::set<state::NodeId>& earlier_homes) {
  Correction correction{store.Data()};
  for (auto& entry : correction.map.entries) {
    for (auto& copy : entry.copies) {
      if (entry.service == service && earlier_homes.contains(copy.node) && !copy.IsHome())
        copy.role = state::DataCopy::Role::kOther;
    }
  }
  return correction;
}

Result<Correction> ForgetData(const state::Store& store, std::string_view node,
                              std::string_view volume) {
  Correction correction{store.Data()};
  const auto named = [&](const state::DataCopy& copy) {
    return copy.node.text == node || copy.hostname == node;
  };
  std::string in_use;
  bool found = false;
  for (auto& entry : correction.map.entries) {
    if ((!volume.empty() && entry.name != volume) || std::ranges::none_of(entry.copies, named))
      continue;
    const auto* workload = WorkloadCalled(store, entry.service);
    std::erase_if(entry.copies, [&](const state::DataCopy& copy) {
      if (!named(copy)) return false;
      if (workload != nullptr && workload->WantedOn(copy.node) && store.NodeIsUp(copy.node) &&
          Mounts(workload->service, entry)) {
        if (copy.role != state::DataCopy::Role::kSpare)
          in_use = fmt::format("{} uses its {} on {}", entry.service, entry.Describe(),
                               Quote(copy.hostname));
        return false;
      }
      found = true;
      correction.consequences.push_back(fmt::format(
          "{}'s {} on {} is no longer protected{}. It is not deleted.", entry.service,
          entry.Describe(), copy.hostname,
          copy.IsHome() && workload != nullptr && Mounts(workload->service, entry)
              ? ", although it is the true copy: the service goes on elsewhere without it"
              : ""));
      if (workload != nullptr)
        entry.seen_until = std::max(entry.seen_until, NewestTaskTime(workload->tasks));
      return true;
    });
  }
  if (!in_use.empty() && !found)
    return Error{in_use + "; `swarmctl data use` sends a service to another copy"};
  if (!in_use.empty()) correction.consequences.push_back(in_use + ", so that stays protected.");
  if (found) return correction;
  return Error{fmt::format("no copy{} is recorded on {}; `swarmctl data` lists them",
                           volume.empty() ? "" : " of " + Quote(volume), Quote(node))};
}

}  // namespace swarmctl::planning
