#include "planning/data/homes.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::planning {
namespace {

bool IsCurrentHome(const state::DataCopy& copy) { return copy.IsHome() && !copy.released; }

}  // namespace

std::string NameForSlot(const state::DataMount& mount, std::string_view service,
                        std::int64_t slot) {
  std::string name;
  std::string_view rest = mount.name;
  while (true) {
    const auto open = rest.find("{{");
    const auto close = rest.find("}}", open);
    if (close == std::string_view::npos) return name.append(rest);
    const auto field = Trim(rest.substr(open + 2, close - open - 2));
    name += rest.substr(0, open);
    if (field == ".Task.Slot") {
      name += std::to_string(slot);
    } else {
      // Anything else is the same for every task on a node, so it can stay as it is written.
      name += field == ".Service.Name" ? service : rest.substr(open, close + 2 - open);
    }
    rest.remove_prefix(close + 2);
  }
}

std::span<const state::DataEntry> EntriesOf(const state::DataMap& map, std::string_view service) {
  const auto found =
      std::ranges::equal_range(map.entries, service, std::less<>(), &state::DataEntry::service);
  return {found.begin(), found.end()};
}

const state::Workload* WorkloadCalled(const state::Store& store, std::string_view name) {
  for (const auto& [id, workload] : store.Workloads()) {
    if (workload->service.name == name) return workload.get();
  }
  return nullptr;
}

bool Mounts(const state::Service& service, const state::DataEntry& entry) {
  // Swarm numbers new slots after the highest, so the entry's own digits give its slot.
  std::set<std::int64_t> slots{1};
  for (std::size_t from = 0; from < entry.name.size(); ++from) {
    for (std::size_t length = 1; length <= 6; ++length) {
      const auto slot = ParseInteger(std::string_view(entry.name).substr(from, length));
      if (!service.uses_slot || !slot) break;
      slots.insert(*slot);
    }
  }
  return std::ranges::any_of(service.mounts, [&](const state::DataMount& mount) {
    return mount.kind == entry.kind && std::ranges::any_of(slots, [&](std::int64_t slot) {
             return NameForSlot(mount, service.name, slot) == entry.name;
           });
  });
}

const state::DataEntry* InheritedEntry(const state::DataMap& map, const state::Service& service,
                                       const state::DataMount& mount, const state::Store& store) {
  const auto name = NameForSlot(mount, service.name, 1);
  const auto reachable = [&](const state::DataCopy& copy) {
    const auto* node = store.Find(copy.node);
    return IsCurrentHome(copy) && node != nullptr && NodeFilter(service.needs).Accepts(*node);
  };
  const state::DataEntry* found = nullptr;
  for (const auto& entry : map.entries) {
    if (entry.kind != mount.kind || entry.name != name ||
        std::ranges::none_of(entry.copies, reachable) ||
        WorkloadCalled(store, entry.service) != nullptr)
      continue;
    if (found != nullptr && found->copies != entry.copies) return nullptr;
    found = &entry;
  }
  return found;
}

std::set<state::NodeId> HomesOf(const state::Service& service, const state::Store& store) {
  std::set<state::NodeId> homes;
  const auto add = [&](const state::DataEntry& entry) {
    for (const auto& copy : entry.copies) {
      if (IsCurrentHome(copy)) homes.insert(copy.node);
    }
  };
  bool known = false;
  for (const auto& entry : EntriesOf(store.Data(), service.name)) {
    if (!Mounts(service, entry)) continue;
    known = true;
    add(entry);
  }
  for (const auto& mount : known ? state::DataMounts() : service.mounts) {
    if (const auto* entry = InheritedEntry(store.Data(), service, mount, store)) add(*entry);
  }
  return homes;
}

std::string Away::Describe() const {
  std::string homes;
  for (const auto& copy : home) homes += (homes.empty() ? "" : " and ") + Printable(copy.hostname);
  return fmt::format(
      "{0} runs on {1} without its data: its {2} is on {3}{5} `swarmctl data use {0} --node {4}` "
      "sends it back, and `--node {1}` accepts the copy that it has now",
      service, Printable(at.hostname), data, homes, Printable(home.front().hostname),
      home_is_up ? "."
                 : ", which is down or gone. Scale the service to 0 if nothing may be written to "
                   "the wrong copy. Once that node is back,");
}

std::optional<Away> FindAway(const state::Workload& workload, const state::Store& store) {
  const auto& service = workload.service;
  if (service.mode == state::Mode::kJob || !MindsItsData(service)) return std::nullopt;
  if (Interchangeable(service) && !ChooseLocalData(service, {})) return std::nullopt;
  for (const auto& entry : EntriesOf(store.Data(), service.name)) {
    Away away{service.name, entry.Describe()};
    std::ranges::copy_if(entry.copies, std::back_inserter(away.home), IsCurrentHome);
    if (away.home.empty()) continue;
    for (const auto& task : workload.tasks) {
      const auto* copy = entry.On(task.node);
      const auto mounted = [&](const std::string& name) {
        return NameForSlot({.name = name}, service.name, task.slot) == entry.name;
      };
      // A task that crashes for lack of its data is away too, so it need not be running just now.
      if (!task.Wanted() || copy == nullptr || copy->role != state::DataCopy::Role::kOther ||
          std::ranges::none_of(task.mounted, mounted))
        continue;
      away.at = *copy;
      away.home_is_up = store.NodeIsUp(away.home.front().node);
      return away;
    }
  }
  return std::nullopt;
}

std::vector<Away> FindAway(const state::Store& store) {
  std::vector<Away> all;
  for (const auto& [id, workload] : store.Workloads()) {
    if (auto away = FindAway(*workload, store)) all.push_back(std::move(*away));
  }
  std::ranges::sort(all, {}, &Away::service);
  return all;
}

}  // namespace swarmctl::planning
