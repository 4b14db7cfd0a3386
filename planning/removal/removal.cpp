#include "planning/removal/removal.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/drain/drain_plan.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::planning {
namespace {

using state::Availability;
using state::NodeState;

// Nodes that go down within this time of each other may have one cause.
constexpr Duration kTogether = std::chrono::minutes(10);
// A leader that has just begun, or whose clock has jumped, watches a node for this long first.
constexpr Duration kLeastTimeSeenDown = std::chrono::minutes(1);

// The same machine, after it has joined again under a new ID.
const state::Node* SuccessorOf(const state::Store& store, const state::Node& node) {
  for (const auto* other : store.NodesAt(node.address)) {
    if (other->state == NodeState::kReady && other->hostname == node.hostname &&
        other->id != node.id)
      return other;
  }
  return nullptr;
}

bool WaitsFor(const state::Service& service, const state::NodeId& node) {
  return service.Kept() && std::ranges::count(service.move->record.from, node) > 0;
}

// Swarm deletes its tasks, and with them the only record of where it ran.
bool ScaledToNothing(const state::Service& service) {
  return service.mode == state::Mode::kReplicated && service.replicas == 0;
}

bool HasDataOn(const state::Store& store, const state::Workload& workload,
               const state::Node& node) {
  const auto& service = workload.service;
  if (WaitsFor(service, node.id)) return true;
  // A global service's volumes are each node's own, unless its owner says that they matter.
  const bool minds =
      service.mode == state::Mode::kReplicated
          ? MindsItsData(service)
          : !service.local_data.empty() && service.local_data_label == state::LocalData::kKeep;
  if (!minds) return false;
  if (ScaledToNothing(service)) return NodeFilter(service.needs).Accepts(node);
  const auto* successor = SuccessorOf(store, node);
  if (successor != nullptr && workload.WantedOn(successor->id)) return false;
  if (node.records.down && node.records.down->data.contains(service.id)) return true;
  // If the node died, Swarm has started the service elsewhere, and the data is still here.
  const auto ran_here = [&](const state::Task& task) {
    return task.node == node.id && (task.Wanted() || !node.Usable());
  };
  return std::ranges::any_of(workload.tasks, ran_here) ||
         (TiedToItsNodes(service, store) && NodeFilter(service.needs).Accepts(node));
}

// The label may be from an earlier absence, if nobody could take it off while the node was back.
// The node's own reports on its tasks show that.
WallTime DownSince(const state::Store& store, const state::Node& node) {
  auto since = node.records.down ? node.records.down->since : node.updated;
  for (const auto* workload : store.WorkloadsOn(node.id)) {
    for (const auto& task : workload->tasks) {
      if (task.node == node.id && task.state == state::TaskState::kRunning)
        since = std::max(since, task.changed);
    }
  }
  return since;
}

std::optional<std::string> WhyReap(const state::Store& store, const state::Node& node,
                                   const RemovalFacts& facts) {
  if (SuccessorOf(store, node) != nullptr) return "a live node has its hostname and its address";
  const auto seen = facts.seen_down.find(node.id);
  if (facts.now < DownSince(store, node) + *facts.reap_after || seen == facts.seen_down.end() ||
      seen->second < std::min(kLeastTimeSeenDown, *facts.reap_after)) {
    return std::nullopt;
  }
  return "it has been down for more than " + FormatDuration(*facts.reap_after);
}

}  // namespace

std::vector<const state::Service*> ServicesWithDataOn(const state::Store& store,
                                                      const state::Node& node) {
  std::vector<const state::Service*> services;
  for (const auto& [id, workload] : store.Workloads()) {
    if (HasDataOn(store, *workload, node)) services.push_back(&workload->service);
  }
  return services;
}

std::string DescribeData(const state::Service& service, std::string_view where) {
  return ScaledToNothing(service)
             ? fmt::format("it is scaled to 0, so its {} may be {}", service.local_data, where)
             : fmt::format("its {} is {}", service.local_data, where);
}

std::vector<std::string> WhyNotRetire(const state::Store& store,
                                      const std::set<state::NodeId>& nodes, bool force) {
  std::vector<std::string> reasons;
  for (const auto& id : nodes) {
    const auto& node = *store.Find(id);
    const auto name = Quote(node.hostname);
    if (node.role == state::Role::kManager)
      reasons.push_back(name + " is a manager; demote it first");
    if (node.records.round) reasons.push_back(name + " is out for a round");
    for (const auto* service : ServicesWithDataOn(store, node)) {
      // The label outranks any request, so the drain would pin the service to this node.
      const bool labelled = service->local_data_label == state::LocalData::kKeep &&
                            service->mode == state::Mode::kReplicated;
      if (force && !(labelled && (WaitsFor(*service, id) || store.Find(service->id)->WantedOn(id))))
        continue;
      reasons.push_back(
          fmt::format("{}: {}; {}", service->name, DescribeData(*service, "on " + name),
                      labelled ? "copy the data, and remove its label swarmctl.local-data=keep"
                               : "copy the data, or abandon it with --force"));
    }
  }
  if (force || !reasons.empty()) return reasons;
  const auto drain = PlanDrain(store.Snap(), nodes, {.local_data = state::LocalData::kMove});
  std::set<std::string> unplaced;
  for (const auto& move : drain.plan.moves) {
    if (move.to.Empty()) unplaced.insert(store.NameOf(move.service));
  }
  for (const auto& risk : drain.plan.skipped) {
    const bool tight =
        risk.reason == SkipReason::kNoCapacity || risk.reason == SkipReason::kHostPort;
    if (!tight && !unplaced.contains(risk.service)) continue;
    reasons.push_back(fmt::format("{} {} have nowhere to run ({}); --force accepts that",
                                  risk.service, unplaced.contains(risk.service) ? "would" : "might",
                                  risk.advice));
  }
  return reasons;
}

bool ManyWentDownTogether(const state::Store& store) {
  std::vector<WallTime> times;
  std::int64_t up = 0;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->state != NodeState::kDown) {
      ++up;
    } else if (node->availability != Availability::kDrain && SuccessorOf(store, *node) == nullptr) {
      times.push_back(node->records.down ? node->records.down->since : node->updated);
    }
  }
  std::ranges::sort(times);
  for (auto first = times.begin(); first != times.end(); ++first) {
    const auto together = std::upper_bound(first, times.end(), *first + kTogether) - first;
    if (together >= 2 && together * 4 > up + together) return true;
  }
  return false;
}

std::vector<Removal> ChooseRemovals(const state::Store& store, const RemovalFacts& facts) {
  const bool reaping = facts.reap_after && !store.NodesMayReturn() && !ManyWentDownTogether(store);
  std::vector<Removal> removals;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->state != NodeState::kDown || node->role == state::Role::kManager ||
        node->records.round || facts.in_round.contains(id) || node->BeingDrained() ||
        !node->unreadable.empty()) {
      continue;
    }
    if (node->records.retired && node->availability == Availability::kDrain) {
      // Whoever retired it has answered for the data that no service waits for.
      const auto waits = [&](const auto& entry) { return WaitsFor(entry.second->service, id); };
      if (std::ranges::none_of(store.Workloads(), waits))
        removals.push_back({id, "it was retired", true});
    } else if (auto why = reaping ? WhyReap(store, *node, facts) : std::nullopt) {
      if (ServicesWithDataOn(store, *node).empty()) removals.push_back({id, std::move(*why)});
    }
  }
  return removals;
}

}  // namespace swarmctl::planning
