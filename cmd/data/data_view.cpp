#include "cmd/data/data_view.hpp"

#include <fmt/format.h>
#include <map>

#include "cmd/view_parts.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/observe.hpp"
#include "planning/data/troubles.hpp"
#include "planning/doctor/finding.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::cmd {
namespace {

json::object CopyJson(const state::Store& store, const state::DataCopy& copy) {
  const auto* node = store.Find(copy.node);
  return {{"node", copy.hostname},
          {"node_id", copy.node.text},
          {"node_state", node == nullptr ? "gone" : Name(node->state)},
          {"role", Name(copy.role)},
          {"protected", copy.role != state::DataCopy::Role::kSpare}};
}

// `service` is null if it has been removed.
json::object VolumeJson(const state::Store& store, const state::DataEntry& entry,
                        const state::Service* service) {
  const bool mounted = service != nullptr && planning::Mounts(*service, entry);
  const auto choice = mounted ? planning::ChooseLocalData(*service, {}) : std::nullopt;
  json::array copies;
  for (const auto& copy : entry.copies) copies.push_back(CopyJson(store, copy));
  return {{"name", entry.name},
          {"type", entry.kind == state::DataMount::Kind::kPath ? "bind" : "volume"},
          {"service", entry.service},
          {"mounted", mounted},
          {"local_data", choice ? json::value(Name(*choice)) : nullptr},
          {"copies", std::move(copies)}};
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

std::string NodesWith(JsonView volume, std::initializer_list<std::string_view> roles) {
  std::set<std::string> names;
  for (const auto copy : volume["copies"].Items()) {
    if (std::ranges::count(roles, copy["role"].Text()) == 0) continue;
    const auto node_state = copy["node_state"].Text();
    const bool away = node_state == "gone" || node_state == "down";
    names.insert(copy["node"].String() + (away ? fmt::format(" ({})", node_state) : ""));
  }
  return planning::ListOfNames(names);
}

}  // namespace

json::object DataJson(const state::Store& store, WallTime now) {
  std::map<std::string_view, const state::Service*> services;
  auto entries = store.Data().entries;
  for (const auto& [id, workload] : store.Workloads()) {
    services[workload->service.name] = &workload->service;
    if (!workload->service.mounts.empty() && planning::IsAgent(workload->service, store))
      std::ranges::move(EntriesOfAgent(store, *workload), std::back_inserter(entries));
  }
  std::ranges::sort(entries, {},
                    [](const state::DataEntry& one) { return std::tie(one.name, one.service); });
  json::array volumes;
  for (const auto& entry : entries) {
    if (!entry.copies.empty()) volumes.push_back(VolumeJson(store, entry, services[entry.service]));
  }
  json::array warnings;
  for (const auto& trouble : planning::FindDataTroubles(store, now))
    warnings.emplace_back(trouble.message);
  return {{"volumes", std::move(volumes)}, {"warnings", std::move(warnings)}};
}

std::string DataText(const Style& style, JsonView report) {
  const auto row = [](JsonView volume) {
    const bool mounted = volume["mounted"].Flag();
    const auto choice = volume["local_data"].Text();
    return Row{TextCell(volume["name"]),
               Cell(volume["service"].String() + (mounted ? "" : " (formerly)")),
               Cell(choice.empty() && mounted ? "undecided" : choice),
               Cell(NodesWith(volume, {"home", "replica"})),
               Cell(NodesWith(volume, {"other"}), Colour::kYellow),
               Cell(NodesWith(volume, {"spare"}))};
  };
  const auto table = TableOf(
      style, report["volumes"],
      {"VOLUME OR PATH", "SERVICE", "LOCAL DATA", "IS ON", "OTHER COPIES", "NOT PROTECTED"}, row);
  return Paragraphs({table.empty() ? "No local volume or path is known.\n" : table,
                     Remarks(style, "Warning:", report["warnings"])});
}

}  // namespace swarmctl::cmd
