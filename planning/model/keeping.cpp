#include "planning/model/keeping.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::planning {
namespace {

// Each is a constraint in the spec, and in every task made from it.
constexpr std::size_t kMostExcludedForData = 256;

// On more nodes than this, its tasks have a choice.
std::size_t MostNodesIfTied(const state::Service& service) {
  return std::max<std::int64_t>(
      service.most_per_node ? service.replicas / *service.most_per_node : 1, 1);
}

// Its constraints rule out a new worker, even one of the same platform as `accepted`.
bool RulesOutNewcomer(const state::Service& service, const state::Node& accepted) {
  state::Node newcomer;
  newcomer.os = accepted.os;
  newcomer.architecture = accepted.architecture;
  return !NodeFilter({.constraints = service.needs.constraints}).Accepts(newcomer);
}

}  // namespace

std::optional<state::LocalData> ChooseLocalData(const state::Service& service,
                                                const state::DataRequest& request) {
  if (service.local_data.empty()) return state::LocalData::kMove;
  if (service.local_data_label) return service.local_data_label;
  // A CSI volume follows a task that has stopped.
  const auto csi =
      std::ranges::count(service.mounts, state::DataMount::Kind::kCluster, &state::DataMount::kind);
  if (service.rebalance_label == true || (csi > 0 && csi == std::ssize(service.mounts)))
    return state::LocalData::kMove;
  if (request.choice && !request.by_node) return request.choice;
  if (service.local_data_setting) return service.local_data_setting;
  // A node's wish for a copy settles nothing about the services that are not copied.
  return request.choice == state::LocalData::kCopy ? std::nullopt : request.choice;
}

bool Keeps(const state::Service& service, const state::DataRequest& request) {
  const auto choice = ChooseLocalData(service, request);
  // A pin that stands comes off only if this very request, or a label, says so.
  const bool by_setting = (!request.choice || request.choice == state::LocalData::kCopy) &&
                          choice == service.local_data_setting && !service.local_data_label &&
                          service.rebalance_label != true;
  if (service.Kept() && !service.local_data.empty() && (!choice || by_setting)) return true;
  if (choice) return StaysWithData(choice);
  return !request.by_node || !Interchangeable(service);
}

bool Interchangeable(const state::Service& service) {
  return service.replicas > 1 && std::ranges::none_of(service.mounts, [](const auto& mount) {
           return mount.name.find(".Task.Slot") != std::string::npos;
         });
}

bool MindsItsData(const state::Service& service) {
  return ChooseLocalData(service, std::nullopt) != state::LocalData::kMove;
}

bool IsPlainToCopy(const state::Service& service) {
  const auto plain = [](const state::DataMount& mount) {
    return mount.kind == state::DataMount::Kind::kVolume && mount.device.empty();
  };
  return service.mode == state::Mode::kReplicated && service.replicas == 1 &&
         !service.mounts.empty() && std::ranges::all_of(service.mounts, plain);
}

bool CopiedByPasses(const state::Service& service) {
  return service.local_data_label == state::LocalData::kCopy && service.overlap_label != true &&
         IsPlainToCopy(service);
}

bool PinnedByOwner(const state::Service& service) {
  return std::ranges::any_of(service.needs.constraints, [](std::string_view constraint) {
    const auto equals = constraint.find("==");
    const auto key = ToLower(Trim(constraint.substr(0, equals)));
    return equals != std::string_view::npos && (key == "node.id" || key == "node.hostname");
  });
}

bool TiedToItsNodes(const state::Service& service, const state::Store& store) {
  if (PinnedByOwner(service)) return true;
  if (service.needs.constraints.empty()) return false;

  const NodeFilter filter(service.needs);
  const state::Node* last = nullptr;
  std::size_t nodes = 0;
  for (const auto& [id, node] : store.Nodes()) {
    if (!filter.Accepts(*node)) continue;
    if (++nodes > MostNodesIfTied(service)) return false;
    last = node.get();
  }
  return last != nullptr && RulesOutNewcomer(service, *last);
}

bool TiedToItsNodes(const state::Service& service, const NodeFinder& nodes) {
  if (PinnedByOwner(service)) return true;
  const auto& accepting = nodes.Accepting(service.needs);
  if (accepting.Empty() || accepting.Count() > MostNodesIfTied(service)) return false;
  return RulesOutNewcomer(service, nodes.NodeAt(*accepting.Each()));
}

bool PinnedFor(const state::Service& service, const state::NodeId& node) {
  return service.Kept() && service.move->record.writes >= 2 &&
         std::ranges::count(service.move->record.from, node) > 0;
}

bool MayPinAmong(std::size_t nodes, std::size_t homes) {
  return nodes <= homes + kMostExcludedForData;
}

std::optional<state::SpecEdits> PinTo(const state::Service& service,
                                      const std::set<state::NodeId>& homes, std::int64_t per_node,
                                      const std::vector<state::NodeId>& all_nodes) {
  if (homes.empty()) return std::nullopt;
  state::SpecEdits edits;
  if (homes.size() == 1) {
    edits.pinned = *homes.begin();
    if (service.overlap_label == true) return edits;
  } else {
    if (!MayPinAmong(all_nodes.size(), homes.size())) return std::nullopt;
    std::ranges::copy_if(all_nodes, std::back_inserter(edits.excluded),
                         [&](const auto& node) { return !homes.contains(node); });
    if (edits.excluded.size() > kMostExcludedForData) return std::nullopt;
  }
  edits.most_per_node = std::min(per_node, service.most_per_node.value_or(per_node));
  edits.stop_first = true;
  return edits;
}

std::optional<state::SpecEdits> PinFor(const state::Workload& workload,
                                       const std::vector<state::NodeId>& all_nodes) {
  std::map<state::NodeId, std::int64_t> holders;
  std::set<std::int64_t> started;
  const auto has_started = [](const state::Task& task) {
    return task.state >= state::TaskState::kStarting;
  };
  for (const auto& task : workload.tasks) {
    if (task.Wanted() && has_started(task)) started.insert(task.slot);
  }
  for (const auto& task : workload.tasks) {
    // An update may have given the slot's next task a node already, but its data is not there.
    const bool next = !has_started(task) && started.contains(task.slot);
    if (task.Wanted() && !task.node.Empty() && !next) ++holders[task.node];
  }
  if (holders.empty()) return std::nullopt;
  const auto each = holders.begin()->second;
  std::set<state::NodeId> homes;
  for (const auto& [node, count] : holders) {
    if (count != each) return std::nullopt;
    homes.insert(node);
  }
  return PinTo(workload.service, homes, each, all_nodes);
}

}  // namespace swarmctl::planning
