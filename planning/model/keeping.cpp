#include "planning/model/keeping.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "planning/model/constraints.hpp"

namespace swarmctl::planning {
namespace {

// Each is a constraint in the spec, and in every task made from it.
constexpr std::size_t kMostExcludedForData = 256;

}  // namespace

std::optional<state::LocalData> ChooseLocalData(const state::Service& service,
                                                std::optional<state::LocalData> request) {
  if (service.local_data.empty()) return state::LocalData::kMove;
  if (service.local_data_label) return service.local_data_label;
  if (service.rebalance_label == true || service.overlap_label == true)
    return state::LocalData::kMove;
  return request;
}

bool Keeps(const state::Service& service, std::optional<state::LocalData> request) {
  const auto choice = ChooseLocalData(service, request);
  return choice ? choice == state::LocalData::kKeep : service.Kept();
}

bool MindsItsData(const state::Service& service) {
  return ChooseLocalData(service, std::nullopt) != state::LocalData::kMove;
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
  state::Node newcomer;
  std::int64_t nodes = 0;
  for (const auto& [id, node] : store.Nodes()) {
    if (!filter.Accepts(*node)) continue;
    newcomer.os = node->os;
    newcomer.architecture = node->architecture;
    if (++nodes == 1) continue;
    if (!service.most_per_node || nodes > service.replicas / *service.most_per_node) return false;
  }
  return nodes > 0 && !NodeFilter({.constraints = service.needs.constraints}).Accepts(newcomer);
}

bool PinnedFor(const state::Service& service, const state::NodeId& node) {
  return service.Kept() && service.move->record.writes >= 2 &&
         std::ranges::count(service.move->record.from, node) > 0;
}

std::optional<state::SpecEdits> PinFor(const state::Workload& workload,
                                       const std::vector<state::NodeId>& all_nodes) {
  std::map<state::NodeId, std::int64_t> holders;
  for (const auto& task : workload.tasks) {
    if (task.Wanted() && !task.node.Empty()) ++holders[task.node];
  }
  if (holders.empty()) return std::nullopt;
  const auto& [first, each] = *holders.begin();
  if (holders.size() == 1) return state::SpecEdits{.pinned = first};

  state::SpecEdits edits{.most_per_node = each};
  std::ranges::copy_if(all_nodes, std::back_inserter(edits.excluded),
                       [&](const auto& node) { return !holders.contains(node); });
  const bool even =
      std::ranges::all_of(holders, [&](auto& one) { return one.second == edits.most_per_node; });
  if (!even || edits.excluded.size() > kMostExcludedForData) return std::nullopt;
  return edits;
}

}  // namespace swarmctl::planning
