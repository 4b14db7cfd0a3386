#include "planning/data/observe.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "planning/data/homes.hpp"
#include "planning/health/slots.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::planning {
namespace {

constexpr Duration kSoonAfterCreation = std::chrono::seconds(3);

using CopyRole = state::DataCopy::Role;
using EntryKey = std::tuple<std::string, state::DataMount::Kind, std::string>;

// A stop-first update starts a task only when the one before it has stopped. So one that was shut
// down soon, and before that one had stopped, never ran.
bool WasTurnedBack(const state::Task& task, const state::Workload& workload,
                   const state::Store& store) {
  if (task.state != state::TaskState::kShutdown || workload.service.starts_first ||
      task.changed - task.created > kSoonAfterCreation)
    return false;
  return std::ranges::any_of(workload.tasks, [&](const state::Task& earlier) {
    if (earlier.slot != task.slot || earlier.created >= task.created) return false;
    if (IsStopping(earlier, store)) return true;
    // One on a node that was down was not waited for, and is reported whenever the node returns.
    return earlier.state == state::TaskState::kShutdown && earlier.changed > task.changed &&
           earlier.changed < task.created + LongestStop(workload.service);
  });
}

// Brings one entry up to date with the tasks that mount its volume.
class EntryObserver {
 public:
  EntryObserver(state::DataEntry& entry, const state::Workload& workload,
                std::vector<const state::Task*> tasks, const state::Store& store)
      : entry_(entry), service_(workload.service), tasks_(std::move(tasks)), store_(store) {
    std::ranges::sort(tasks_, {}, &state::Task::created);
    for (const auto* task : tasks_) {
      if (task->Wanted() && !task->node.Empty()) wanted_on_.insert(task->node);
      if (!MayHaveWritten(*task) || WasTurnedBack(*task, workload, store)) continue;
      const bool runs = task->Wanted() && !task->Stopped();
      if (runs) in_use_.insert(task->node);
      if (runs || task->created > entry.seen_until) used_.push_back(task->node);
      if (task->created > entry.seen_until) newly_used_.insert(task->node);
      running_ += runs ? 1 : 0;
    }
  }

  void Observe(const std::set<ServiceOnNode>& released) {
    const auto before = entry_.copies;
    const auto choice = ChooseLocalData(service_, {});
    was_moving_ = std::ranges::any_of(before, &state::DataCopy::released);
    NoteReleases(released);
    if (choice == state::LocalData::kMove && !service_.Kept()) {
      for (const auto& node : used_) Set(node, CopyRole::kSpare);
      for (auto& copy : entry_.copies) Set(copy.node, CopyRole::kSpare);
    } else if (service_.mode == state::Mode::kGlobal && StaysWithData(choice)) {
      for (const auto& node : used_) Set(node, CopyRole::kHome);
    } else if (service_.mode == state::Mode::kJob ||
               (Interchangeable(service_) && !StaysWithData(choice))) {
      FollowReplicas();
    } else {
      StayHome();
    }
    if (!in_use_.empty() && std::ranges::all_of(in_use_, [&](auto& id) { return IsHome(id); }))
      entry_.ordered_home = false;
    std::ranges::sort(entry_.copies, {}, &state::DataCopy::node);
    if (entry_.copies == before) return;
    for (const auto* task : tasks_) {
      if (MayHaveWritten(*task)) entry_.seen_until = std::max(entry_.seen_until, task->created);
    }
  }

 private:
  void Set(const state::NodeId& node, CopyRole role) {
    const auto copy = std::ranges::find(entry_.copies, node, &state::DataCopy::node);
    if (copy == entry_.copies.end()) {
      entry_.copies.push_back({node, store_.HostnameOf(node), role});
    } else if (copy->role != role) {
      copy->role = role;
      copy->released = false;
    }
  }
  bool Has(const state::NodeId& node, CopyRole role) const {
    return entry_.On(node) != nullptr && entry_.On(node)->role == role;
  }
  bool IsHome(const state::NodeId& node) const {
    return entry_.On(node) != nullptr && entry_.On(node)->IsHome();
  }
  std::int64_t Count(CopyRole role) const {
    return std::ranges::count(entry_.copies, role, &state::DataCopy::role);
  }

  // A release lasts until the service has moved, or has stayed for good because the drain was
  // undone.
  void NoteReleases(const std::set<ServiceOnNode>& released) {
    for (auto& copy : entry_.copies) {
      const auto* node = store_.Find(copy.node);
      if (released.contains({service_.id, copy.node})) {
        copy.released = copy.role == CopyRole::kHome;
        may_go_back_ = may_go_back_ || copy.released;
      } else if (in_use_.contains(copy.node) && node != nullptr && node->MeantActive()) {
        copy.released = false;
      }
    }
  }

  // Gives up one released home that the service has left, and says whether there was one.
  bool TakeOverReleased() {
    const auto left = std::ranges::find_if(entry_.copies, [&](const state::DataCopy& copy) {
      return copy.released && !in_use_.contains(copy.node);
    });
    if (left == entry_.copies.end() || may_go_back_) return false;
    Set(left->node, CopyRole::kSpare);
    return true;
  }

  // Any replica's copy is as good as another's. One from the time when there was a single replica
  // is not, so it keeps its role.
  void FollowReplicas() {
    // A job seldom runs while we look, and its latest run counts.
    const bool job = service_.mode == state::Mode::kJob;
    if (job && in_use_.empty() && !used_.empty()) in_use_.insert(used_.back());
    for (const auto& node : used_) {
      if (entry_.On(node) != nullptr && !Has(node, CopyRole::kSpare)) continue;
      Set(node, in_use_.contains(node) ? CopyRole::kReplica : CopyRole::kSpare);
    }
    if (in_use_.empty() || running_ < service_.replicas) return;
    TakeOverReleased();
    SpareUnusedReplicas();
  }

  void SpareUnusedReplicas() {
    for (auto& copy : entry_.copies) {
      if (copy.role == CopyRole::kReplica && !wanted_on_.contains(copy.node) &&
          !in_use_.contains(copy.node))
        Set(copy.node, CopyRole::kSpare);
    }
  }

  void StayHome() {
    // With no record, the copy in use counts as the true one. Sending a service back to where it
    // ran long ago would hide all that it has written since.
    if (Count(CopyRole::kHome) + Count(CopyRole::kReplica) == 0) {
      for (const auto& node : in_use_) Set(node, CopyRole::kHome);
      if (in_use_.empty() && !used_.empty()) Set(used_.back(), CopyRole::kHome);
    }
    const bool had_home = Count(CopyRole::kHome) > 0;
    for (const auto& node : in_use_) {
      const bool promoted = !had_home && Has(node, CopyRole::kReplica);
      if (promoted || (!Has(node, CopyRole::kHome) && (TakeOverReleased() || NeedsAnotherHome())))
        Set(node, CopyRole::kHome);
    }
    const bool moving = was_moving_ || may_go_back_;
    for (const auto& node : used_) {
      // A task that was there before `data use` is about to be sent home.
      const bool accepted = moving || (entry_.ordered_home && !newly_used_.contains(node));
      if (Has(node, CopyRole::kHome) || (accepted && entry_.On(node) != nullptr)) continue;
      if (in_use_.contains(node) || !Has(node, CopyRole::kReplica))
        Set(node, moving ? CopyRole::kSpare : CopyRole::kOther);
    }
    if (Count(CopyRole::kHome) > 0 && running_ > 0 && running_ >= service_.replicas)
      SpareUnusedReplicas();
  }

  // It was scaled up, and no replica has left its home.
  bool NeedsAnotherHome() const {
    return Interchangeable(service_) && Count(CopyRole::kHome) < service_.replicas &&
           std::ranges::all_of(
               entry_.copies,
               [&](const state::DataCopy& copy) {
                 return copy.role != CopyRole::kHome || wanted_on_.contains(copy.node);
               });
  }

  state::DataEntry& entry_;
  const state::Service& service_;
  std::vector<const state::Task*> tasks_;
  const state::Store& store_;
  std::set<state::NodeId> wanted_on_;
  std::set<state::NodeId> in_use_;
  std::set<state::NodeId> newly_used_;
  std::vector<state::NodeId> used_;  // By tasks that are not accounted for yet, the newest last.
  std::int64_t running_ = 0;
  bool was_moving_ = false;
  bool may_go_back_ = false;  // A drain that moves it is under way, and may yet be undone.
};

using EntriesByKey = std::map<EntryKey, state::DataEntry>;

// The entries of services that have been removed.
state::DataMap LeftBehind(const state::DataMap& known, const state::Store& store) {
  if (known.entries.empty()) return {};
  std::unordered_set<std::string_view> removed;
  for (const auto& entry : known.entries) removed.insert(entry.service);
  for (const auto& [id, workload] : store.Workloads()) removed.erase(workload->service.name);
  state::DataMap left;
  std::ranges::copy_if(known.entries, std::back_inserter(left.entries),
                       [&](const auto& entry) { return removed.contains(entry.service); });
  return left;
}

// A volume that is added to a service belongs where its others are, wherever it is first used.
std::vector<state::DataCopy> HomesOfOtherMounts(const state::Service& service,
                                                const state::DataMap& known) {
  std::vector<state::DataCopy> homes;
  for (const auto& entry : EntriesOf(known, service.name)) {
    if (homes.empty() && !service.uses_slot && Mounts(service, entry))
      std::ranges::copy_if(entry.copies, std::back_inserter(homes), &state::DataCopy::IsHome);
  }
  return homes;
}

void ObserveMount(const state::DataMount& mount, const state::Workload& workload,
                  const state::DataMap& known, const state::DataMap& left,
                  const state::Store& store, const std::set<ServiceOnNode>& released,
                  EntriesByKey& entries) {
  const auto& service = workload.service;
  std::map<std::string, std::vector<const state::Task*>> by_name;
  if (!service.uses_slot) by_name[NameForSlot(mount, service.name, 1)];
  for (const auto& task : workload.tasks) {
    if (std::ranges::count(task.mounted, mount.name) > 0)
      by_name[NameForSlot(mount, service.name, task.slot)].push_back(&task);
  }
  for (auto& [name, tasks] : by_name) {
    const auto [found, fresh] = entries.try_emplace({service.name, mount.kind, name});
    auto& entry = found->second;
    if (fresh) {
      entry = {service.name, mount.kind, name};
      const auto* inherited = InheritedEntry(left, service, {mount.kind, name}, store);
      entry.copies = inherited != nullptr ? inherited->copies : HomesOfOtherMounts(service, known);
    }
    EntryObserver(entry, workload, std::move(tasks), store).Observe(released);
  }
}

// Before there was a map, the label of a node that was down named the services with data there.
void AddFromDownLabels(const state::Store& store, EntriesByKey& entries) {
  for (const auto& [id, node] : store.Nodes()) {
    if (!node->records.down) continue;
    for (const auto& service_id : node->records.down->data) {
      const auto* workload = store.Find(service_id);
      if (workload == nullptr || !MindsItsData(workload->service)) continue;
      const auto& name = workload->service.name;
      for (auto entry = entries.lower_bound({name, {}, {}});
           entry != entries.end() && entry->second.service == name; ++entry) {
        auto& copies = entry->second.copies;
        if (entry->second.On(id) != nullptr) continue;
        copies.push_back({id, node->hostname, copies.empty() ? CopyRole::kHome : CopyRole::kOther});
        std::ranges::sort(copies, {}, &state::DataCopy::node);
      }
    }
  }
}

// What a removed service has left on a node needs no entry once another service has one for it.
void DropWhatWasTakenOver(const state::DataMap& left, EntriesByKey& entries) {
  if (left.entries.empty()) return;
  std::set<std::tuple<state::DataMount::Kind, std::string, state::NodeId>> covered;
  for (const auto& [key, entry] : entries) {
    for (const auto& copy : entry.copies) {
      if (EntriesOf(left, entry.service).empty() && copy.role != CopyRole::kSpare)
        covered.emplace(entry.kind, entry.name, copy.node);
    }
  }
  for (auto& [key, entry] : entries) {
    if (EntriesOf(left, entry.service).empty()) continue;
    std::erase_if(entry.copies, [&, &old = entry](const state::DataCopy& copy) {
      return covered.contains({old.kind, old.name, copy.node});
    });
  }
}

std::size_t StoredSize(const state::DataMap& map) { return ToJsonText(EncodeDataMap(map)).size(); }

}  // namespace

bool MayHaveWritten(const state::Task& task) {
  if (task.node.Empty() || task.state < state::TaskState::kStarting) return false;
  return !task.Stopped() || (task.container != 0 && task.state != state::TaskState::kRejected);
}

bool IsAgent(const state::Service& service, const state::Store& store) {
  return service.mode == state::Mode::kGlobal && !StaysWithData(service.local_data_label) &&
         !TiedToItsNodes(service, store);
}

state::DataMap ObserveData(const state::DataMap& known, const state::Store& store,
                           const std::set<ServiceOnNode>& released) {
  EntriesByKey entries;
  for (const auto& entry : known.entries)
    entries.emplace(EntryKey{entry.service, entry.kind, entry.name}, entry);
  const auto left = LeftBehind(known, store);
  for (const auto& [id, workload] : store.Workloads()) {
    const auto& service = workload->service;
    if (service.mounts.empty() || IsAgent(service, store)) continue;
    for (const auto& mount : service.mounts) {
      if (mount.Lasts()) ObserveMount(mount, *workload, known, left, store, released, entries);
    }
  }
  if (known.entries.empty()) AddFromDownLabels(store, entries);
  DropWhatWasTakenOver(left, entries);

  state::DataMap map{.full = known.full, .unreadable = known.unreadable};
  map.entries.reserve(entries.size());
  for (auto& [key, entry] : entries) {
    std::erase_if(entry.copies, [&](const state::DataCopy& copy) {
      const auto* node = store.Find(copy.node);
      if (node == nullptr) return copy.role == CopyRole::kSpare;
      // Whoever retired the node has answered for its data.
      return node->records.retired && node->state == state::NodeState::kDown &&
             node->availability == state::Availability::kDrain;
    });
    for (auto& copy : entry.copies) {
      if (const auto* node = store.Find(copy.node)) copy.hostname = node->hostname;
    }
    const bool remembers = EntriesOf(left, entry.service).empty() && entry.seen_until != WallTime();
    if ((remembers || !entry.copies.empty()) && !store.Rules().Shares({entry.kind, entry.name}))
      map.entries.push_back(std::move(entry));
  }
  return map;
}

void CatchUpOnData(state::Store& store) {
  store.SetData(std::make_shared<const state::DataMap>(ObserveData(store.Data(), store)));
}

state::DataMap WithinBound(state::DataMap observed, const state::DataMap& stored,
                           std::size_t most_bytes) {
  observed.full = false;
  if (StoredSize(observed) <= most_bytes) return observed;
  const auto stored_entry = [&](const state::DataEntry& entry) -> const state::DataEntry* {
    for (const auto& one : EntriesOf(stored, entry.service)) {
      if (one.kind == entry.kind && one.name == entry.name) return &one;
    }
    return nullptr;
  };
  const auto drop_copies = [&](const auto& unwanted) {
    for (auto& entry : observed.entries)
      std::erase_if(entry.copies, [&](const auto& copy) { return unwanted(entry, copy); });
    std::erase_if(observed.entries, [](const auto& entry) { return entry.copies.empty(); });
  };
  drop_copies([](auto& /*entry*/, auto& copy) { return copy.role == CopyRole::kSpare; });
  if (StoredSize(observed) <= most_bytes) return observed;

  observed.full = true;
  // A new copy of a known volume goes before a new volume, as long as there is room for those.
  drop_copies([&](auto& entry, auto& /*copy*/) { return stored_entry(entry) == nullptr; });
  if (StoredSize(observed) <= most_bytes) return observed;
  drop_copies(
      [&](auto& entry, auto& copy) { return stored_entry(entry)->On(copy.node) == nullptr; });
  return observed;
}

}  // namespace swarmctl::planning
