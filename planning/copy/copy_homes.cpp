#include "planning/copy/copy_homes.hpp"

#include <algorithm>

#include "planning/data/homes.hpp"
#include "planning/data/observe.hpp"

namespace swarmctl::planning {
namespace {

using HomeRole = state::DataCopy::Role;

void SetRole(state::DataEntry& entry, const state::NodeId& node, const std::string& hostname,
             std::optional<HomeRole> role) {
  std::erase_if(entry.copies, [&](const state::DataCopy& copy) { return copy.node == node; });
  if (role) entry.copies.push_back({node, hostname, *role});
  std::ranges::sort(entry.copies, {}, &state::DataCopy::node);
}

bool Lists(const std::vector<state::CopyPlace>& places, std::string_view name) {
  return std::ranges::count(places, name, &state::CopyPlace::name) > 0;
}

}  // namespace

void ApplyCopy(const state::Copy& copy, const state::Store& store, state::DataMap& map) {
  if (!copy.ordered && !copy.arrived) return;
  const bool both = copy.outcome == state::Copy::Outcome::kBothKept;
  for (auto& entry : map.entries) {
    const bool member = copy.Find(entry.service) != nullptr;
    const bool shares = entry.On(copy.from) != nullptr && !copy.without_data;
    if (!copy.HasPlace(entry.name) || !(member || shares)) continue;
    if (copy.arrived) {
      SetRole(entry, copy.to, copy.to_hostname, HomeRole::kHome);
      SetRole(entry, copy.from, copy.from_hostname, both ? HomeRole::kOther : HomeRole::kSpare);
    } else {
      SetRole(entry, copy.from, copy.from_hostname, HomeRole::kHome);
      SetRole(entry, copy.to, copy.to_hostname,
              both ? std::optional(HomeRole::kOther) : std::nullopt);
    }
    const auto* workload = WorkloadCalled(store, entry.service);
    for (const auto& task : workload == nullptr ? state::Tasks() : workload->tasks) {
      if (MayHaveWritten(task)) entry.seen_until = std::max(entry.seen_until, task.created);
    }
  }
}

void ApplyCopies(const state::Copies& copies, const state::Store& store, state::DataMap& map) {
  for (const auto& old : copies.old) {
    if (old.duty) continue;
    for (auto& entry : map.entries) {
      const auto* there = entry.On(old.node);
      if (there != nullptr && there->role == HomeRole::kSpare && Lists(old.places, entry.name) &&
          entry.seen_until <= old.since)
        SetRole(entry, old.node, "", std::nullopt);
    }
  }
  for (const auto& copy : copies.copies) {
    if (copy.Open()) ApplyCopy(copy, store, map);
  }
}

bool IsInUse(const std::vector<state::CopyPlace>& places, const state::NodeId& node,
             const state::Store& store) {
  for (const auto& entry : store.Data().entries) {
    const auto* there = entry.On(node);
    if (there != nullptr && there->role != HomeRole::kSpare && Lists(places, entry.name))
      return true;
  }
  return std::ranges::any_of(store.WorkloadsOn(node), [&](const state::Workload* workload) {
    // Swarm goes on wanting a rejected task until its restart delay is over.
    const auto lives = [&](const state::Task& task) {
      return task.node == node && !task.Stopped();
    };
    if (std::ranges::none_of(workload->tasks, lives)) return false;
    return std::ranges::any_of(workload->service.mounts, [&](const state::DataMount& mount) {
      return mount.writable && Lists(places, NameForSlot(mount, workload->service.name, 1));
    });
  });
}

}  // namespace swarmctl::planning
