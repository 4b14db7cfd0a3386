#include "planning/data/troubles.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/health/assess.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::planning {
namespace {

using TroubleKind = DataTrouble::Kind;

// Swarm cannot tell a node that restarts from one that has left. After this long it has left.
constexpr Duration kLongestRestart = std::chrono::minutes(15);

class ServiceTroubles {
 public:
  ServiceTroubles(const state::Workload& workload, const state::Store& store, WallTime now)
      : workload_(workload), service_(workload.service), store_(store), now_(now) {}

  std::vector<DataTrouble> Find() {
    const auto away = FindAway(workload_, store_);
    if (away) Add(TroubleKind::kAway, away->at, away->Describe());
    const bool lacking = service_.mode == state::Mode::kReplicated && !away &&
                         CountServing(workload_, store_) < service_.replicas &&
                         (service_.Kept() || TiedToItsNodes(service_, store_));
    std::set<state::NodeId> seen;
    for (const auto& entry : EntriesOf(store_.Data(), service_.name)) {
      if (!Mounts(service_, entry)) continue;
      for (const auto& copy : entry.copies) {
        if (workload_.WantedOn(copy.node) && store_.NodeIsUp(copy.node)) continue;
        if (copy.role == state::DataCopy::Role::kSpare || !seen.insert(copy.node).second) continue;
        if (!copy.IsHome()) CheckOtherCopy(entry, copy);
        if (copy.IsHome() && !copy.released && lacking) CheckHome(entry.Describe(), copy);
      }
    }
    // A pin may be older than the record.
    for (const auto& node : service_.Kept() ? service_.move->record.from : Nodes()) {
      if (lacking && !seen.contains(node) && !store_.NodeIsUp(node))
        CheckHome(service_.local_data, {node, store_.HostnameOf(node)});
    }
    return std::move(found_);
  }

 private:
  using Nodes = std::vector<state::NodeId>;

  void Add(TroubleKind kind, const state::DataCopy& copy, std::string message,
           bool expected = false) {
    found_.push_back({kind, service_.name, copy.hostname, std::move(message),
                      fmt::format("{}/{}/{}/{}", Name(kind), service_.name, copy.node.text,
                                  kind == TroubleKind::kAway ? Changed() : LastTaskOn(copy.node)),
                      expected});
  }

  // A task that crashes is replaced, and that is no news.
  std::string Changed() const {
    WallTime latest;
    for (const auto& entry : EntriesOf(store_.Data(), service_.name))
      latest = std::max(latest, entry.seen_until);
    return FormatTimestamp(latest);
  }

  std::string LastTaskOn(const state::NodeId& node) const {
    const state::Task* last = nullptr;
    for (const auto& task : workload_.tasks) {
      if (task.node == node && (last == nullptr || last->created < task.created)) last = &task;
    }
    return last == nullptr ? "" : last->id.text;
  }

  void CheckOtherCopy(const state::DataEntry& entry, const state::DataCopy& copy) {
    if (store_.Find(copy.node) == nullptr) return;
    Add(TroubleKind::kOtherCopy, copy,
        fmt::format("{0} had a task on {1}, away from its data, so the {2} there may hold writes "
                    "that the true copy lacks. It is kept: save what you need from it, and then "
                    "run `swarmctl data forget --node {1} {3}`",
                    service_.name, Printable(copy.hostname), entry.Describe(),
                    Printable(entry.name)));
  }

  void CheckHome(const std::string& data, const state::DataCopy& copy) {
    const auto* node = store_.Find(copy.node);
    const auto name = Printable(copy.hostname);
    const auto waits =
        fmt::format("{} is stopped, and waits for {}, which has its {}", service_.name, name, data);
    const auto way_out = fmt::format(
        "put the data on another node, from a backup if need be, and run `swarmctl data use {} "
        "--node NODE`",
        service_.name);
    if (RejoinedAs(store_, copy.node, copy.hostname) != nullptr) {
      Add(TroubleKind::kNodeGone, copy,
          fmt::format("{}; but {} has joined again as a new node. If it still has the data, run "
                      "`swarmctl data use {} --node {}`",
                      waits, name, service_.name, name));
    } else if (node == nullptr) {
      Add(TroubleKind::kNodeGone, copy,
          fmt::format("{}; but that node is no longer in the Swarm. Join it again or {}", waits,
                      way_out));
    } else if (node->state == state::NodeState::kDown) {
      const bool drained = node->availability == state::Availability::kDrain || node->records.round;
      Add(TroubleKind::kNodeDown, copy,
          fmt::format("{}; but that node is down. Bring it back. If it has left for good, {}",
                      waits, way_out),
          drained && now_ < node->updated + kLongestRestart);
    } else if (!NodeFilter(service_.needs).Accepts(*node)) {
      Add(TroubleKind::kRuledOut, copy,
          fmt::format("{}; but its constraints exclude that node. Change them, or {}", waits,
                      way_out));
    }
  }

  const state::Workload& workload_;
  const state::Service& service_;
  const state::Store& store_;
  WallTime now_;
  std::vector<DataTrouble> found_;
};

}  // namespace

std::string_view Name(DataTrouble::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames{"data_away",           "data_node_gone",
                                                   "data_node_down",      "data_node_excluded",
                                                   "data_on_second_node", "data_record"};
  return kNames.at(static_cast<std::size_t>(kind));
}

const state::Node* RejoinedAs(const state::Store& store, const state::NodeId& id,
                              std::string_view hostname) {
  if (store.NodeIsUp(id)) return nullptr;
  for (const auto& [other_id, other] : store.Nodes()) {
    if (other->hostname == hostname && other->state == state::NodeState::kReady) return other.get();
  }
  return nullptr;
}

std::vector<DataTrouble> FindDataTroubles(const state::Store& store, WallTime now) {
  std::vector<DataTrouble> troubles;
  const auto& map = store.Data();
  if (!map.unreadable.empty()) {
    troubles.push_back(
        {.kind = TroubleKind::kRecord,
         .message =
             fmt::format("the record of where data is cannot be read ({}), so no node can be "
                         "retired or reaped; use the controller's version of swarmctl, or remove "
                         "the config {} to begin a new record",
                         map.unreadable, state::kDataConfig),
         .episode = "data_record/unreadable"});
  } else if (map.full) {
    troubles.push_back(
        {.kind = TroubleKind::kRecord,
         .message =
             "the record of where data is has no room for new volumes, so nothing is reaped; "
             "`swarmctl data` lists it, and `swarmctl data forget` takes out what is of no "
             "more use",
         .episode = "data_record/full"});
  }
  for (const auto& [id, workload] : store.Workloads()) {
    if (workload->service.mounts.empty()) continue;
    std::ranges::move(ServiceTroubles(*workload, store, now).Find(), std::back_inserter(troubles));
  }
  return troubles;
}

}  // namespace swarmctl::planning
