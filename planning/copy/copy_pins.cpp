#include "planning/copy/copy_pins.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "planning/copy/copy_group.hpp"
#include "planning/data/observe.hpp"
#include "planning/data/pins.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/side_effects.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::planning {
namespace {

using CopyStep = state::Copy::Step;

bool HasUntouchedPin(const state::Service& service, std::string_view copy) {
  if (!service.Kept()) return false;
  const auto& move = *service.move;
  return move.record.copy == copy && !move.OwnerWrote() && !move.constraint_removed &&
         !move.starts_first_again && !move.scaled_to_ours;
}

void Bar(const state::NodeId& node, state::SpecEdits& edits) {
  if (std::ranges::count(edits.excluded, node) == 0) edits.excluded.push_back(node);
}

WriteMove PinOf(std::string_view copy, const state::Workload& workload, const state::Store& store,
                std::vector<state::NodeId> homes, state::SpecEdits edits) {
  const auto& service = workload.service;
  return Advance({.from = std::move(homes),
                  .on_source = service.replicas,
                  .kind = state::MoveKind::kPin,
                  .replicas = service.replicas,
                  .since = service.version,
                  .proven_until = WallTime::max(),
                  .writes = service.Kept() ? service.move->record.writes : 0,
                  .engine = EnginesOf(store).leader,
                  .copy = std::string(copy)},
                 state::MoveStep::kKeep, std::move(edits));
}

bool MustBeStopped(const state::Copy& copy, const state::Workload& workload) {
  if (copy.step == CopyStep::kStarting)
    return !IsSentOn(copy, workload.service) && !StayedStopped(copy, workload);
  return copy.step == CopyStep::kStopping || copy.step == CopyStep::kLastPass ||
         copy.step == CopyStep::kRecalling;
}

}  // namespace

bool CopyMayPin(const state::Service& service) {
  if (service.mode != state::Mode::kReplicated || !service.unreadable.empty()) return false;
  if (!service.move || service.Kept()) return true;
  // A pin that has come off keeps its label until each task has a node, which may take days.
  const auto& record = service.move->record;
  return record.step == state::MoveStep::kRetire && record.kind == state::MoveKind::kPin &&
         record.Written() == record.replicas;
}

std::optional<WriteMove> NextCopyPin(const state::Copy& copy, const state::Workload& workload,
                                     const state::Store& store) {
  const auto& service = workload.service;
  const bool stopped = MustBeStopped(copy, workload);
  const auto& node = stopped ? copy.from : copy.step == CopyStep::kStarting ? copy.to : copy.Home();
  const auto replicas = std::max<std::int64_t>(copy.Find(service.name)->replicas, 1);
  // Under this update policy Swarm stops all its tasks at once, and never rolls back by itself to a
  // spec that names the other node.
  const Pin pin{{node},
                {.updater = {{.start_first = false, .parallelism = replicas}},
                 .pinned = node,
                 .most_per_node = replicas,
                 .stop_first = true}};
  const auto edits_for = [&](bool writing) {
    auto edits = stopped ? pin.edits : WithOneWriter(pin, workload, store, writing);
    // A task that fits nowhere replaces the one that runs.
    if (stopped) Bar(node, edits);
    for (const auto& opened : OpeningsToAvoid(workload, store)) {
      if (opened == node) Bar(node, edits);
    }
    return edits;
  };
  auto write = PinOf(copy.id, workload, store, pin.homes, edits_for(true));
  write.record.copy_serial = copy.serial;
  if (!HasUntouchedPin(service, copy.id)) return write;
  const auto& record = service.move->record;
  const bool current = record.copy_serial == copy.serial &&
                       (record.edits == write.record.edits || record.edits == edits_for(false));
  // The second write puts the pin into the previous spec too, where a rollback would find none.
  if (current && (record.writes >= 2 || !record.edits.excluded.empty())) return std::nullopt;
  return write;
}

bool PinIsAhead(const state::Copy& copy, const state::Service& service) {
  return service.Kept() && service.move->record.copy == copy.id &&
         service.move->record.copy_serial > copy.serial;
}

bool StayedStopped(const state::Copy& copy, const state::Workload& workload) {
  const auto& member = *copy.Find(workload.service.name);
  return HasUntouchedPin(workload.service, copy.id) &&
         workload.service.move->record.since == member.pin &&
         std::ranges::all_of(workload.tasks, [&](const state::Task& task) {
           return task.node.Empty() || member.stopped.contains(task.id);
         });
}

bool IsSentOn(const state::Copy& copy, const state::Service& service) {
  return HasUntouchedPin(service, copy.id) && service.move->record.edits.pinned == copy.to;
}

bool NeverStarted(const state::Task& task) {
  return task.state == state::TaskState::kRejected ||
         (task.Failed() && task.error.starts_with("starting container failed"));
}

std::vector<const state::Task*> LaterWriters(const state::Copy& copy,
                                             const state::Workload& workload,
                                             const state::NodeId& node, const state::Store& store) {
  std::vector<const state::Task*> writers;
  for (const auto& task : workload.tasks) {
    // A node that is cut off starts the tasks that it was given, and cannot say so.
    const bool unheard = !task.Stopped() && !store.NodeIsUp(node);
    if (task.node == node && !copy.Find(workload.service.name)->stopped.contains(task.id) &&
        !NeverStarted(task) && (MayHaveWritten(task) || unheard))
      writers.push_back(&task);
  }
  return writers;
}

json::object WithHostFollowing(json::object owner_spec, const state::Copy& copy,
                               const state::MoveRecord& pin) {
  const auto* member = copy.Find(JsonView(owner_spec)["Name"].Text());
  if (member == nullptr || !member->names_host) return owner_spec;
  const bool on = pin.edits.pinned == copy.to;
  auto& placement = state::EnsurePlacement(owner_spec);
  json::array constraints;
  for (auto& text : JsonView(placement)["Constraints"].Strings()) {
    const auto old = ParseConstraint(text);
    if (old &&
        NamesHost(*old, on ? copy.from : copy.to, on ? copy.from_hostname : copy.to_hostname)) {
      const auto& hostname = on ? copy.to_hostname : copy.from_hostname;
      // Swarm ignores every constraint of a service if one does not parse.
      const bool by_name = !EqualsIgnoringCase(old->key, "node.id") &&
                           ParseConstraint("node.hostname == " + hostname);
      text = by_name ? "node.hostname == " + hostname : "node.id == " + pin.edits.pinned.text;
    }
    constraints.emplace_back(text);
  }
  placement["Constraints"] = std::move(constraints);
  return owner_spec;
}

bool CouldLandOn(const state::Workload& workload, const state::Node& node) {
  const auto& service = workload.service;
  const auto waits = [](const state::Task& task) { return task.Wanted() && task.node.Empty(); };
  if (service.mode == state::Mode::kGlobal || std::ranges::none_of(workload.tasks, waits) ||
      !NodeFilter(service.needs).Accepts(node))
    return false;
  const auto edits = service.move ? service.move->record.edits : state::SpecEdits();
  return !edits.unplaceable && std::ranges::count(edits.excluded, node.id) == 0 &&
         (edits.pinned.Empty() || edits.pinned == node.id);
}

std::vector<state::NodeId> OpeningsToAvoid(const state::Workload& workload,
                                           const state::Store& store) {
  const auto& service = workload.service;
  std::vector<state::NodeId> nodes;
  if (!service.HeldByCopy() &&
      std::ranges::none_of(workload.tasks, [](auto& task) { return task.node.Empty(); }))
    return nodes;
  for (const auto& [id, node] : store.Nodes()) {
    // To exclude a node on which it runs would stop that task.
    if (!node->opening || !node->opening->awaited || workload.WantedOn(id)) continue;
    // A pin that has just been handed back still has the exclusion, but is about to lose it.
    const bool barred =
        service.Kept() && std::ranges::count(service.move->record.edits.excluded, id) > 0;
    if (barred || CouldLandOn(workload, *node)) nodes.push_back(id);
  }
  return nodes;
}

std::optional<WriteMove> NextOpeningPin(const state::Workload& workload,
                                        const state::Store& store) {
  const auto& service = workload.service;
  const auto nodes = OpeningsToAvoid(workload, store);
  // A write would resume its owner's paused rollout, or cut a running one short.
  const bool rolling = !service.move && (service.rollout == state::Rollout::kRunning ||
                                         service.rollout == state::Rollout::kPaused);
  if (nodes.empty() || !CopyMayPin(service) || rolling) return std::nullopt;
  auto edits = service.Kept() ? service.move->record.edits : state::SpecEdits();
  for (const auto& node : nodes) Bar(node, edits);
  if (service.HeldByCopy() && edits == service.move->record.edits) return std::nullopt;
  return PinOf(kHeldForOpening, workload, store, service.Kept() ? service.move->record.from : nodes,
               std::move(edits));
}

WriteMove HandBackPin(const state::Service& service) {
  auto record = service.move->record;
  const bool never_pinned = record.edits.pinned.Empty() && !record.edits.most_per_node.has_value();
  record.copy.clear();
  record.copy_serial = 0;
  record.owner_wrote = service.move->OwnerWrote();
  if (never_pinned || !Keeps(service, {})) return Advance(record, state::MoveStep::kRetire);
  auto edits = record.edits;
  edits.updater.reset();
  return Advance(std::move(record), state::MoveStep::kKeep, std::move(edits));
}

}  // namespace swarmctl::planning
