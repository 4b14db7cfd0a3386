#include "operations/data/volumes.hpp"

#include <algorithm>

#include "operations/inspect/store.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/observe.hpp"
#include "planning/data/troubles.hpp"
#include "planning/doctor/finding.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::operations {
namespace {

// `service` is null if it has been removed.
Volumes::Volume DescribeVolume(const state::Store& store, const state::DataEntry& entry,
                               const state::Service* service) {
  const bool mounted = service != nullptr && planning::Mounts(*service, entry);
  Volumes::Volume volume{
      entry.name, entry.kind == state::DataMount::Kind::kPath ? "bind" : "volume", entry.service,
      mounted, mounted ? planning::ChooseLocalData(*service, {}) : std::nullopt};
  for (const auto& copy : entry.copies) {
    const auto* node = store.Find(copy.node);
    volume.copies.push_back(
        {copy.hostname, copy.node.text, std::string(node == nullptr ? "gone" : Name(node->state)),
         std::string(Name(copy.role)), copy.role != state::DataCopy::Role::kSpare});
  }
  return volume;
}

// The record leaves these out, so they come from the tasks.
std::vector<state::DataEntry> EntriesOfAgent(const state::Store& store,
                                             const state::Workload& workload) {
  std::vector<state::DataEntry> entries;
  for (const auto& mount : workload.service.mounts) {
    if (!mount.Lasts()) continue;
    entries.push_back({workload.service.name, mount.kind, mount.name});
    for (const auto& task : workload.tasks) {
      if (task.Wanted() && !task.node.Empty())
        entries.back().copies.push_back(
            {task.node, store.HostnameOf(task.node), state::DataCopy::Role::kSpare});
    }
  }
  return entries;
}

}  // namespace

Result<Volumes> ReadVolumes(clients::BlockingEngine& engine) {
  const auto read = ReadStore(engine);
  if (!read) return read.error();
  const auto& store = **read;
  std::map<std::string_view, const state::Service*> services;
  auto entries = store.Data().entries;
  for (const auto& [id, workload] : store.Workloads()) {
    services[workload->service.name] = &workload->service;
    if (!workload->service.mounts.empty() && planning::IsAgent(workload->service, store))
      std::ranges::move(EntriesOfAgent(store, *workload), std::back_inserter(entries));
  }
  std::ranges::sort(entries, {},
                    [](const state::DataEntry& one) { return std::tie(one.name, one.service); });
  Volumes report{.unreadable = !store.Data().unreadable.empty()};
  for (const auto& entry : entries) {
    if (!entry.copies.empty())
      report.volumes.push_back(DescribeVolume(store, entry, services[entry.service]));
  }
  for (const auto& trouble : planning::FindDataTroubles(store, engine.WallNow()))
    report.warnings.push_back(trouble.message);
  auto old = ReadOldCopies(engine);
  if (old) report.old_copies = std::move(*old);
  if (!old) report.warnings.push_back("the old copies cannot be listed: " + old.error().message);
  return report;
}

}  // namespace swarmctl::operations
