#include "stack/data/placing.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/health/assess.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"
#include "stack/data/kept.hpp"
#include "stack/data/local_data.hpp"

namespace swarmctl::stack {
namespace {

using NodeSet = std::set<state::NodeId>;

bool NamesSlot(const state::DataMount& mount) {
  return mount.Lasts() && mount.name.find(".Task.Slot") != std::string::npos;
}

bool MayRunOn(const state::Service& service, const state::Node* node) {
  return node != nullptr &&
         planning::NodeFilter({.constraints = service.needs.constraints}).Accepts(*node);
}

std::int64_t TasksAtOnce(const state::Service& service) {
  return service.mode == state::Mode::kJob ? 1 : service.replicas;
}

bool UsesDataOf(const state::Task& task, const state::Service& service) {
  return std::ranges::any_of(service.mounts, [&](const state::DataMount& mount) {
    return mount.Lasts() && std::ranges::count(task.mounted, mount.name) > 0;
  });
}

// The one node on which other services have its named volumes. A path does not count, since
// services that mount /var/log do not mean the same node by it.
NodeSet SoleHolder(const state::Service& service, const state::Store& store) {
  auto named = service;
  std::erase_if(named.mounts,
                [](auto& one) { return one.kind != state::DataMount::Kind::kVolume; });
  NodeSet homes;
  NodeSet replicas;
  for (const auto& entry : store.Data().entries) {
    if (entry.service == service.name || !planning::Mounts(named, entry)) continue;
    for (const auto& copy : entry.copies) {
      if (!copy.IsHome() || copy.released) continue;
      (copy.role == state::DataCopy::Role::kHome ? homes : replicas).insert(copy.node);
    }
  }
  // A service that may move has no home, yet its volume is where it runs.
  for (const auto& [id, other] : store.Workloads()) {
    for (const auto& task : other->tasks) {
      if (other->service.name != service.name && planning::Serves(task, store) &&
          UsesDataOf(task, named)) {
        replicas.insert(task.node);
      }
    }
  }
  const auto& holders = homes.empty() ? replicas : homes;
  const bool sole = holders.size() == 1 && MayRunOn(service, store.Find(*holders.begin()));
  return sole ? holders : NodeSet();
}

// Why the service cannot start on this node of its data; empty if it can.
std::string WhyNotAtHome(const state::Service& service, const state::NodeId& id,
                         const Deployed& deployed, bool starts_tasks) {
  const auto* node = deployed.store.Find(id);
  const auto hostname = HostnameOfHome(id, deployed.store);
  if (node == nullptr) return DescribeLostHome(service.name, hostname);
  if (!MayRunOn(service, node)) {
    return fmt::format(
        "its constraints exclude {1}, which has its {2}. Change them, or run `swarmctl data use "
        "{0} --node NODE`, or label it {3}=move to start it without; if every node has the same "
        "files there, list them in SWARMCTL_SHARED_PATHS",
        Printable(service.name), hostname, service.local_data, state::kLocalDataLabel);
  }
  const bool down = node->state == state::NodeState::kDown;
  if (!starts_tasks || (!down && node->MeantActive())) return "";
  const Kept kept{service.name, hostname, down ? Kept::kDown : Kept::kClosed};
  return fmt::format("its data is on {}, which {}; {}", hostname,
                     down ? "is down" : "takes no new task", kept.HowToRelease());
}

// The node of each slot from the first on, as far as they are known.
std::vector<state::NodeId> HomesBySlot(const state::Service& service, const state::Store& store) {
  const auto& mount = *std::ranges::find_if(service.mounts, NamesSlot);
  std::vector<state::NodeId> homes;
  for (std::int64_t slot = 1; slot <= service.replicas && std::ssize(homes) == slot - 1; ++slot) {
    const auto name = planning::NameForSlot(mount, service.name, slot);
    const state::DataCopy* home = nullptr;
    for (const auto& entry : store.Data().entries) {
      const auto copy = std::ranges::find_if(entry.copies, &state::DataCopy::IsHome);
      if (entry.kind != mount.kind || entry.name != name || copy == entry.copies.end()) continue;
      if (home == nullptr || entry.service == service.name) home = &*copy;
    }
    if (home != nullptr) homes.push_back(home->node);
  }
  return homes;
}

// Constraints hold for a whole service. So a replica can be sent to its own node only by filling
// every other place first.
Result<Placing> PlaceSlots(const state::Service& service, const Deployed& deployed,
                           const std::vector<state::NodeId>& by_slot) {
  const auto refuse = [](std::string_view why) {
    return Error{fmt::format(
        "each replica has a volume of its own, and Swarm could give one the node of another, as "
        "{}. A service for each replica avoids that, and the label {}=move accepts it",
        why, state::kLocalDataLabel)};
  };
  Placing placing{.per_node = deployed.MostPerNode(), .one_by_one = true};
  bool even = true;
  for (const auto& [node, count] : deployed.TasksByNode()) {
    placing.nodes.insert(node);
    placing.replicas += count;
    even = even && count == placing.per_node;
  }
  const auto placed = placing.replicas;
  const bool replaces = deployed.replaces_tasks && placed > 0;
  const bool starts = placed < std::ssize(by_slot);
  if (placed < deployed.replicas) return refuse("some have no node at present");
  if (replaces && (starts || service.replicas < placed)) {
    return refuse("their number changes too; apply the two changes one after the other");
  }
  if (replaces && !even) return refuse("the nodes do not have the same number of them");
  if (replaces && deployed.stops_all) return refuse("its stop_grace_period is over 52s");
  if (starts && NodeSet(by_slot.begin(), by_slot.end()).size() < by_slot.size()) {
    return refuse("some of those to start share a node");
  }
  for (const auto& node : starts ? NodeSet(by_slot.begin(), by_slot.end()) : placing.nodes) {
    auto why = WhyNotAtHome(service, node, deployed, starts || replaces);
    if (!why.empty()) return Error{std::move(why)};
  }
  if (starts) {
    placing.nodes.insert(by_slot[static_cast<std::size_t>(placed)]);
    placing.more_to_start = ++placing.replicas < std::ssize(by_slot);
  }
  return placing;
}

}  // namespace

std::map<state::NodeId, std::int64_t> Deployed::TasksByNode() const {
  std::map<state::NodeId, std::int64_t> counts;
  std::set<std::int64_t> slots;
  for (const auto& task : tasks) {
    const auto health = planning::Assess(task, store);
    const bool placed = health == TaskHealth::kStarting || health == TaskHealth::kServing;
    // A start-first update gives a slot two tasks for a while.
    if (task.Wanted() && placed &&
        (task.slot == 0 ? !counts.contains(task.node) : slots.insert(task.slot).second)) {
      ++counts[task.node];
    }
  }
  return counts;
}

std::int64_t Deployed::MostPerNode() const {
  std::int64_t most = pin ? pin->edits.most_per_node.value_or(1) : 1;
  for (const auto& [node, count] : TasksByNode()) most = std::max(most, count);
  return most;
}

bool HasVolumePerSlot(const state::Service& service) {
  return std::ranges::any_of(service.mounts, NamesSlot);
}

NodeSet NodesWithData(const state::Service& service, const Deployed& deployed) {
  const auto& store = deployed.store;
  if (service.mode == state::Mode::kGlobal || !planning::MindsItsData(service) ||
      std::ranges::none_of(service.mounts, &state::DataMount::Lasts)) {
    return {};
  }
  auto holder = SoleHolder(service, store);
  // A job works on the data of others, wherever it ran last.
  if (service.mode == state::Mode::kJob && !holder.empty()) return holder;
  auto homes = planning::HomesOf(service, store);
  NodeSet in_use;
  for (const auto& task : deployed.tasks) {
    if (task.Wanted() && MayBeWriting(task, store) && UsesDataOf(task, service)) {
      in_use.insert(task.node);
    }
  }
  if (!in_use.empty() && std::ssize(in_use) >= std::min(TasksAtOnce(service), std::ssize(homes))) {
    return in_use;
  }
  // Swarm forgets the tasks of a node that has left, so a pin may be all that still names it.
  if (homes.empty() && deployed.pin) {
    homes.insert(deployed.pin->from.begin(), deployed.pin->from.end());
  }
  if (homes.empty()) homes = deployed.taken_over;
  return homes.empty() ? holder : homes;
}

Result<Placing> PlaceWithData(const state::Service& service, const Deployed& deployed) {
  // A global service starts wherever it may, so all that can go wrong is that no home is left to
  // it.
  if (service.mode == state::Mode::kGlobal && planning::MindsItsData(service)) {
    std::string why;
    for (const auto& home : planning::HomesOf(service, deployed.store)) {
      why = WhyNotAtHome(service, home, deployed, false);
      if (why.empty()) break;
    }
    if (!why.empty()) return Error{std::move(why)};
  }
  const auto homes = NodesWithData(service, deployed);
  if (homes.empty()) return Placing();
  if (service.mode == state::Mode::kReplicated && HasVolumePerSlot(service)) {
    const auto by_slot = HomesBySlot(service, deployed.store);
    const NodeSet spread(by_slot.begin(), by_slot.end());
    if (spread.size() > 1 || deployed.TasksByNode().size() > 1) {
      return PlaceSlots(service, deployed, by_slot);
    }
    if (!spread.empty()) {
      auto why = WhyNotAtHome(service, by_slot.front(), deployed, true);
      if (!why.empty()) return Error{std::move(why)};
      const auto replicas = std::max(std::ssize(by_slot), deployed.MostPerNode());
      return Placing{spread, replicas, replicas};
    }
  }
  const auto placed = deployed.TasksByNode();
  Placing placing{.per_node = deployed.MostPerNode()};
  std::string obstacle;
  for (const auto& home : homes) {
    const bool starts_tasks = deployed.replaces_tasks || !placed.contains(home);
    auto why = WhyNotAtHome(service, home, deployed, starts_tasks);
    if (why.empty()) placing.nodes.insert(home);
    if (obstacle.empty()) obstacle = std::move(why);
  }
  if (std::ssize(placing.nodes) < std::min(TasksAtOnce(service), std::ssize(homes))) {
    return Error{std::move(obstacle)};
  }
  // Scaled to 0, it starts nowhere, and its pin only has to outlast that.
  if (placing.nodes.empty()) placing.nodes = homes;
  placing.replicas = std::ssize(placing.nodes) * placing.per_node;
  return placing;
}

}  // namespace swarmctl::stack
