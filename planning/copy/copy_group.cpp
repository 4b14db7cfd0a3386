#include "planning/copy/copy_group.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/staying.hpp"

namespace swarmctl::planning {
namespace {

// Each is a mount of the copiers, or a pin that must be written during the pause.
constexpr std::size_t kMostPlaces = 32;
constexpr std::size_t kMostCopiedTogether = 32;

class CopyGroup {
 public:
  CopyGroup(const state::Store& store, const CopyWish& wish, const state::Node& source)
      : store_(store), wish_(wish), source_(source) {
    copy_ = {.from = source.id, .from_hostname = source.hostname};
    copy_.without_data = wish.local_data.choice == state::LocalData::kMove && wish.by_default;
  }

  Result<state::Copy> From(const state::Workload& first) {
    if (auto added = Add(first); !added) return added.error();
    // A newcomer may bring volumes and labels of its own, and so further services.
    for (bool grown = true; std::exchange(grown, false);) {
      for (const auto& [id, workload] : store_.Workloads()) {
        const auto& name = workload->service.name;
        const auto tie = copy_.Find(name) == nullptr ? TieOf(*workload) : "";
        if (tie.empty() || FollowsByItself(*workload)) continue;
        if (auto added = Add(*workload); !added)
          return Error{
              fmt::format("{} {}, and cannot go with it: {}", name, tie, added.error().message)};
        grown = true;
      }
    }
    if (copy_.places.size() > kMostPlaces || copy_.services.size() > kMostCopiedTogether)
      return Error{fmt::format("one copy takes {} services and {} volumes at most",
                               kMostCopiedTogether, kMostPlaces)};
    return copy_;
  }

 private:
  // A replica's slot survives the move, since it is an update.
  std::set<std::string> NamesOf(const state::DataMount& mount,
                                const state::Workload& workload) const {
    std::set<std::string> names;
    for (const auto& task : workload.tasks) {
      if (task.Wanted()) names.insert(NameForSlot(mount, workload.service.name, task.slot));
    }
    if (names.empty()) names.insert(NameForSlot(mount, workload.service.name, 1));
    return names;
  }

  bool IsCopied(std::string_view name) const {
    return std::ranges::any_of(copy_.places, [&](const state::CopyPlace& place) {
      const auto within = [](std::string_view path, std::string_view folder) {
        return path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
      };
      return place.name == name || within(name, place.name) || within(place.name, name);
    });
  }

  bool MountsCopiedPlace(const state::Workload& workload, bool to_write) const {
    return std::ranges::any_of(workload.service.mounts, [&](const state::DataMount& mount) {
      return mount.Lasts() && (mount.writable || !to_write) &&
             std::ranges::any_of(NamesOf(mount, workload),
                                 [&](const auto& name) { return IsCopied(name); });
    });
  }

  // Why the service belongs to the group. Empty if it does not.
  std::string TieOf(const state::Workload& workload) const {
    if (!copy_.without_data && MountsCopiedPlace(workload, false) &&
        IsAt(workload, source_.id, store_))
      return "uses the same data";
    for (const auto& text : workload.service.needs.constraints) {
      const auto constraint = ParseConstraint(text);
      if (constraint && constraint->equal && copy_.labels.contains(NodeLabelOf(*constraint)) &&
          Matches(*constraint, source_))
        return "needs the node label " + Quote(NodeLabelOf(*constraint));
    }
    return "";
  }

  // Swarm takes a global service wherever its label goes, and a job that has ended writes nothing.
  bool FollowsByItself(const state::Workload& workload) const {
    const auto& service = workload.service;
    if (service.mode == state::Mode::kJob)
      return std::ranges::none_of(workload.tasks,
                                  [](auto& task) { return !task.node.Empty() && !task.Stopped(); });
    const auto writes = [](const auto& mount) { return mount.Lasts() && mount.writable; };
    return service.mode == state::Mode::kGlobal &&
           (MountsCopiedPlace(workload, false) ? !MountsCopiedPlace(workload, true)
                                               : std::ranges::none_of(service.mounts, writes));
  }

  Result<void> CheckMovable(const state::Workload& workload) const {
    const auto& service = workload.service;
    if (service.mode != state::Mode::kReplicated)
      return Error{service.mode == state::Mode::kJob
                       ? "it is a job; wait until it has ended"
                       : "it is a global service, which Swarm cannot stop on one node alone"};
    if (!service.unreadable.empty()) return Error{"its " + service.unreadable};
    if (!service.Kept() && (service.move || service.rollout == state::Rollout::kRunning))
      return Error{"it is being moved or updated; try again when that has ended"};
    if (const auto away = FindAway(workload, store_)) return Error{away->Describe()};
    auto nodes = HomesOf(service, store_);
    for (const auto& task : workload.tasks) {
      if (task.Wanted() && !task.node.Empty()) nodes.insert(task.node);
    }
    nodes.erase(source_.id);
    if (!nodes.empty()) {
      return Error{fmt::format(
          "it has replicas or data on {} too, and Swarm cannot send one replica to a chosen node; "
          "give each replica a service of its own, or move it without its data, with --local-data "
          "move",
          Quote(store_.HostnameOf(*nodes.begin())))};
    }
    const auto choice = ChooseLocalData(service, wish_.local_data);
    if (copy_.without_data ? choice != state::LocalData::kMove
                           : choice == state::LocalData::kKeep && !wish_.by_default)
      return Error{"its label or SWARMCTL_LOCAL_DATA keeps it with its data"};
    if (!wish_.force && !copy_.without_data && !AnonymousData(service).empty() &&
        choice != state::LocalData::kMove) {
      return Error{
          fmt::format("its {} cannot be copied, since each new task gets an empty one; `swarmctl "
                      "move {} --from "
                      "{} --force` copies the rest",
                      AnonymousData(service), service.name, Printable(source_.hostname))};
    }
    return {};
  }

  Result<void> AddPlaces(const state::Workload& workload) {
    for (const auto& mount : workload.service.mounts) {
      if (!mount.Lasts()) continue;
      for (const auto& name : NamesOf(mount, workload)) {
        if (copy_.HasPlace(name)) continue;
        const state::CopyPlace place{name, std::ranges::count(wish_.include, name) > 0};
        if (auto sound = copy_.without_data ? Result<void>() : CheckPlace(place, mount, workload);
            !sound)
          return sound;
        copy_.places.push_back(place);
      }
    }
    return {};
  }

  Result<void> CheckPlace(const state::CopyPlace& place, const state::DataMount& mount,
                          const state::Workload& workload) const {
    const auto what = state::Describe({{mount.kind, place.name}});
    if (place.name.find("{{") != std::string::npos)
      return Error{fmt::format("its {} has another name on each node", what)};
    if (IsCopied(place.name))
      return Error{
          fmt::format("its {} lies within another path that is copied, or around it", what)};
    if (place.included || (mount.kind == state::DataMount::Kind::kVolume && mount.device.empty()))
      return {};
    return Error{fmt::format(
        "its {} may be more than this service's own data, so it is copied only when named: "
        "`swarmctl move {} --from {} --include {}`. If every node has it, add it to "
        "SWARMCTL_SHARED_PATHS",
        what, workload.service.name, Printable(source_.hostname), Printable(place.name))};
  }

  // A label that other nodes have too describes a kind of machine. One that only the source has is
  // how its owner has pinned the service.
  bool OnlySourceMeets(const Constraint& constraint) const {
    return std::ranges::all_of(store_.Nodes(), [&](const auto& entry) {
      return Matches(constraint, *entry.second) == (entry.first == source_.id);
    });
  }

  Result<void> Add(const state::Workload& workload) {
    const auto& service = workload.service;
    if (auto movable = CheckMovable(workload); !movable) return movable;
    if (auto added = AddPlaces(workload); !added) return added;
    state::CopiedService member{service.name, service.replicas};
    for (const auto& text : service.needs.constraints) {
      const auto constraint = ParseConstraint(text);
      if (!constraint || !constraint->equal) continue;
      const auto label = NodeLabelOf(*constraint);
      const bool by_label = source_.labels.contains(label) && OnlySourceMeets(*constraint);
      const bool by_host = NamesHost(*constraint, source_.id, source_.hostname);
      if ((by_label || by_host) && wish_.local_data.by_node)
        return Error{"its owner has pinned it to the node, and only an operator may change that"};
      if (by_label) copy_.labels[label] = source_.labels.at(label);
      member.names_host = member.names_host || by_host;
    }
    copy_.services.push_back(std::move(member));
    return {};
  }

  const state::Store& store_;
  const CopyWish& wish_;
  const state::Node& source_;
  state::Copy copy_;
};

}  // namespace

Result<state::Copy> GroupForCopy(const state::Store& store, const CopyWish& wish,
                                 const state::Workload& first, const state::Node& source) {
  return CopyGroup(store, wish, source).From(first);
}

bool IsAt(const state::Workload& workload, const state::NodeId& node, const state::Store& store) {
  return workload.WantedOn(node) || HomesOf(workload.service, store).contains(node);
}

bool NamesHost(const Constraint& constraint, const state::NodeId& id, std::string_view hostname) {
  const auto is = [&](std::string_view key, std::string_view value) {
    return EqualsIgnoringCase(constraint.key, key) && EqualsIgnoringCase(constraint.value, value);
  };
  return constraint.equal && (is("node.id", id.text) || is("node.hostname", hostname));
}

std::string NodeLabelOf(const Constraint& constraint) {
  constexpr std::string_view kPrefix = "node.labels.";
  const std::string_view key = constraint.key;
  return EqualsIgnoringCase(key.substr(0, kPrefix.size()), kPrefix)
             ? std::string(key.substr(kPrefix.size()))
             : "";
}

}  // namespace swarmctl::planning
