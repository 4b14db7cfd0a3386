#include "reconcilers/service/pinner.hpp"

#include <algorithm>

#include "planning/copy/copy_pins.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/pins.hpp"
#include "planning/model/keeping.hpp"
#include "reconcilers/service/move_trace.hpp"

namespace swarmctl::reconcilers {

std::optional<planning::MoveAction> Pinner::NextStandingPin(const state::Workload& workload) const {
  const auto& service = workload.service;
  for (const auto& [node, work] : in_.drains.All()) {
    // That drain takes it away from its data, so a pin would only be in the way.
    if (!service.mounts.empty() && !planning::Keeps(service, work.local_data) &&
        planning::HomesOf(service, in_.store).contains(node))
      return std::nullopt;
  }
  return planning::BeginStandingPin(workload, in_.store, in_.loop.WallNow() - service.updated);
}

void Pinner::Write(const FreshService& fresh, planning::WriteMove write, const state::Copy* copy) {
  const auto& service = fresh.Service();
  in_.moves.Set(service.id, true);
  const auto saved = saved_.Secure(fresh, true);
  if (!saved) return;
  write.record.saved = *saved;
  if (write.harm) in_.Report(service.id, *write.harm, SubjectOf("move", service.id, write.record));
  auto spec = state::OwnerSpec(fresh.document).value();
  if (copy != nullptr) spec = planning::WithHostFollowing(std::move(spec), *copy, write.record);
  fresh.Write(state::WithMove(std::move(spec), write.record));
}

// A pin may stand for good, so it is news only while the service waits for its node.
void Pinner::NoteWaitForNode(const state::Workload& workload, Pin& pin) {
  const bool waits = planning::WaitsForItsNode(workload, in_.store);
  if (std::exchange(pin.waits_for_node, waits) == waits) return;
  const auto& service = workload.service;
  if (!waits) return in_.events.Record({.kind = Event::Kind::kReleased, .service = service.name});
  const auto& from = service.move->record.from;
  WallTime last_start;
  for (const auto& task : workload.tasks) {
    if (!task.node.Empty()) last_start = std::max(last_start, task.created);
  }
  in_.events.Record(
      {.kind = Event::Kind::kKept,
       .service = service.name,
       .details = {{"nodes", Hostnames(in_.store, from)}, {"data", service.local_data}},
       .subject = "kept/" + service.id.text + "/" + FormatTimestamp(last_start)});
}

planning::PinFacts Pinner::GatherFacts(const state::Workload& workload, const Pin& pin) const {
  const auto& service = workload.service;
  planning::PinFacts facts{.service = {.workload = workload,
                                       .store = in_.store,
                                       .unchanged_for = in_.loop.Now() - pin.version_seen,
                                       .wall_now = in_.loop.WallNow()},
                           .by_command = in_.loop.WallNow() < service.move->record.deadline};
  for (const auto& [node, work] : in_.drains.All()) {
    if (planning::PinnedFor(service, node) && !planning::Keeps(service, work.local_data))
      facts.released = true;
    if (work.moving) facts.service.leaving.insert(node);
  }
  return facts;
}

bool Pinner::Continue(const FreshService& fresh) {
  const auto& service = fresh.Service();
  auto& pin = pins_[service.id];
  if (std::exchange(pin.version, service.version) != service.version)
    pin.version_seen = in_.loop.Now();
  pin.homes = service.move->record.from;
  in_.NoteHiddenStops(fresh.workload, pin.tasks);
  NoteWaitForNode(fresh.workload, pin);
  in_.intents.End(service.id, {IntentResult::Kind::kRefused, "it is kept with its data"});

  const auto action = NextPinAction(GatherFacts(fresh.workload, pin));
  if (const auto* wait = std::get_if<planning::WaitFor>(&action)) {
    in_.moves.Set(service.id, !wait->OpenEnded());
    return fresh.Wait(*wait, in_.loop.Now());
  }
  fresh.tasks_only ? fresh.finish(RequeueAfter())
                   : Write(fresh, std::get<planning::WriteMove>(action));
  return false;
}

bool Pinner::Follows(const state::Service& service) const {
  const auto pin = pins_.find(service.id);
  return in_.moves.Has(service.id) && pin != pins_.end() && pin->second.version == service.version;
}

void Pinner::Conclude(const state::Workload& workload) {
  const auto& service = workload.service;
  auto entry = pins_.extract(service.id);
  if (entry.empty()) return;
  auto& pin = entry.mapped();
  in_.NoteHiddenStops(workload, pin.tasks);
  if (!pin.waits_for_node) return;
  in_.events.Record({.kind = Event::Kind::kReleased, .service = service.name});
  // With no label left, it was not we who took the pin off: a deploy has replaced the spec.
  const auto stays = [&](const state::NodeId& node) { return workload.WantedOn(node); };
  if (!service.move && !planning::AlwaysKept(service) && service.replicas > 0 &&
      planning::MindsItsData(service) && !std::ranges::all_of(pin.homes, stays))
    in_.Report(service.id, planning::DataLeft(service));
}

std::vector<Status::Kept> Pinner::Describe() const {
  std::vector<Status::Kept> kept;
  for (const auto& [id, pin] : pins_) {
    const auto* workload = in_.store.Find(id);
    if (workload == nullptr || !planning::WaitsForItsNode(*workload, in_.store)) continue;
    const auto& service = workload->service;
    kept.push_back(
        {service.name, service.local_data, Hostnames(in_.store, service.move->record.from)});
  }
  return kept;
}

}  // namespace swarmctl::reconcilers
