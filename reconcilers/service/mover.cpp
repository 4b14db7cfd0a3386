#include "reconcilers/service/mover.hpp"

#include <algorithm>

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;

// Even a move that is long overdue gets this long, for Swarm to show what it has started.
constexpr Duration kLeastTimeForResumedMove = 5s;
constexpr Duration kHoldPoll = 20ms;
// A node that cannot be paused must not keep a move open for ever.
constexpr Duration kLongestHoldWait = 30s;

std::string Hostnames(const state::Store& store, const std::vector<state::NodeId>& nodes) {
  std::string names;
  for (const auto& node : nodes) names += (names.empty() ? "" : ",") + store.HostnameOf(node);
  return names;
}

}  // namespace

Mover::Mover(const ServiceInputs& inputs, telemetry::Log log) : in_(inputs), log_(std::move(log)) {}

void Mover::Expect(const state::Service& service) {
  if (tracked_.contains(service.id)) return;
  in_.moves.Set(service.id, true);
  if (service.move) RequestHolds(service.id, service.move->record, false);
}

void Mover::Begin(const FreshService& fresh, planning::MoveRequest request, bool for_pass) {
  const auto& service = fresh.Service();
  const auto timeout = in_.settings.move_timeout;
  request.deadline = in_.loop.WallNow() + timeout;
  const auto write = BeginMove(fresh.workload, in_.store, request);

  auto& tracked = tracked_[service.id];
  tracked.started = in_.loop.Now();
  tracked.deadline = tracked.started + timeout;
  tracked.for_pass = for_pass;
  tracked.intent = request.steering;
  for (const auto& task : fresh.workload.tasks) tracked.earlier_tasks.insert(task.id);
  in_.moves.Set(service.id, true);
  if (AwaitHolds(service.id, write, tracked)) return fresh.finish(RequeueAfter{kHoldPoll});
  WriteStep(fresh, write.record);
}

Mover::Tracked& Mover::Track(const state::Workload& workload) {
  const auto& service = workload.service;
  const auto& record = service.move->record;
  const auto now = in_.loop.Now();
  const auto [entry, resumed] = tracked_.try_emplace(service.id);
  auto& tracked = entry->second;
  if (resumed) {
    // The recorded deadline is by another machine's wall clock, which may be far from ours.
    const auto most = in_.settings.move_timeout;
    tracked.started = now;
    tracked.deadline = now + std::clamp(record.deadline - in_.loop.WallNow(),
                                        std::min(kLeastTimeForResumedMove, most), most);
  }
  const bool healed =
      record.ready < record.replicas && in_.store.CountReady(workload) > record.ready;
  tracked.inconclusive = service.move->OwnerWrote() || healed;
  if (!tracked.version) {
    in_.events.Record({.kind = resumed ? Event::Kind::kMoveResumed : Event::Kind::kMoveStarted,
                       .service = service.name,
                       .details = {{"from", Hostnames(in_.store, record.from)},
                                   {"tasks", record.count},
                                   {"order", record.stop_first ? "stop-first" : "start-first"},
                                   {"step", Name(record.step)}}});
  }
  if (std::exchange(tracked.version, service.version) != service.version) {
    tracked.version_seen = now;
    tracked.maybe_excluded.clear();
  }

  if (!tracked.placed_on.Empty() || tracked.earlier_tasks.empty()) return tracked;
  for (const auto& task : workload.tasks) {
    if (!task.node.Empty() && !tracked.earlier_tasks.contains(task.id))
      tracked.placed_on = task.node;
  }
  return tracked;
}

void Mover::Continue(const FreshService& fresh) {
  const auto& service = fresh.Service();
  auto& tracked = Track(fresh.workload);
  const auto action = NextMoveAction(GatherFacts(fresh.workload, tracked));
  const auto* wait = std::get_if<planning::WaitFor>(&action);
  const auto* write = std::get_if<planning::WriteMove>(&action);

  // A rollout may never end, so neither the pass nor a shutdown waits for it.
  const bool stalled = wait != nullptr && wait->rollout;
  in_.moves.Set(service.id, !stalled);
  if (stalled || !tracked.for_pass) {
    tracked.for_pass = false;
    in_.orders.End(service.id,
                   {OrderResult::Kind::kRefused, "it has a move open that must end first"});
  }
  const auto& record = service.move->record;
  if (planning::IsRetiring(write == nullptr ? record : write->record))
    in_.orders.NoteRetiring(service.id);
  if (write == nullptr || planning::ExcludedSources(write->record).empty()) {
    tracked.hold_asked.reset();
    RequestHolds(service.id, record, false);
  } else if (AwaitHolds(service.id, *write, tracked)) {
    return fresh.finish(RequeueAfter{kHoldPoll});
  }

  if (wait != nullptr) return fresh.finish(RequeueAfter{wait->delay});
  if (write != nullptr) return WriteStep(fresh, write->record);
  tracked.ending = std::get<planning::EndMove>(action).abandoned;
  fresh.Write(state::OwnerSpec(fresh.document).value());
}

planning::MoveFacts Mover::GatherFacts(const state::Workload& workload,
                                       const Tracked& tracked) const {
  const auto now = in_.loop.Now();
  planning::MoveFacts facts{.workload = workload,
                            .store = in_.store,
                            .unchanged_for = now - tracked.version_seen,
                            .late = now >= tracked.deadline,
                            // A drain goes on through a shutdown.
                            .cancelled = tracked.for_pass ? in_.orders.Cancelled()
                                                          : in_.shutting_down && !in_.drains.Any(),
                            .intent = tracked.intent};
  for (const auto& [node, work] : in_.drains.All()) {
    if (!work.last_call) continue;
    facts.leaving.insert(node);
    if (now >= *work.last_call) facts.overdue.insert(node);
    if (work.MethodFor(workload.service.id) == planning::DrainMethod::kOverlap)
      facts.may_overlap = true;
  }
  return facts;
}

void Mover::Conclude(const state::ServiceId& id) {
  using enum OrderResult::Kind;
  const auto entry = tracked_.find(id);
  if (entry == tracked_.end() || !entry->second.version) return;
  const auto tracked = entry->second;
  Forget(id);

  const auto cause = tracked.ending.value_or("its owner replaced the spec meanwhile");
  Event event{.kind = cause.empty() ? Event::Kind::kMoveCompleted : Event::Kind::kMoveAbandoned,
              .service = in_.store.NameOf(id),
              .took = in_.loop.Now() - tracked.started,
              .details = {{"to", in_.store.HostnameOf(tracked.placed_on)}}};
  if (!cause.empty()) event.details["reason"] = cause;
  in_.events.Record(event);

  if (!tracked.for_pass) {
    if (tracked.ending && !tracked.inconclusive) in_.drains.NoteMoveEnded(id);
  } else if (!tracked.ending) {
    in_.orders.End(id, {kRefused, cause});
  } else {
    in_.orders.End(id, {cause.empty() ? kDone : kFailed, cause, tracked.placed_on});
  }
}

void Mover::Forget(const state::ServiceId& id) {
  tracked_.erase(id);
  in_.holds.Set(id, {});
  in_.moves.Set(id, false);
}

// Asks for the holds that the write needs, and says whether it must still wait for any.
bool Mover::AwaitHolds(const state::ServiceId& id, const planning::WriteMove& write,
                       Tracked& tracked) {
  RequestHolds(id, write.record, !write.pause.empty());
  const bool active = std::ranges::any_of(write.pause, [&](const state::NodeId& node_id) {
    const auto* node = in_.store.Find(node_id);
    return node != nullptr &&
           (node->availability == state::Availability::kActive || in_.writer.Unconfirmed(node_id));
  });
  if (!tracked.hold_asked) tracked.hold_asked = in_.loop.Now();
  return active && in_.loop.Now() - *tracked.hold_asked < kLongestHoldWait;
}

void Mover::RequestHolds(const state::ServiceId& id, const state::MoveRecord& record, bool pause) {
  Holds::Request request{.pause = pause};
  if (tracked_.contains(id)) request.nodes = tracked_.at(id).maybe_excluded;
  for (const auto& node : planning::ExcludedSources(record)) request.nodes.insert(node);
  in_.holds.Set(id, std::move(request));
}

void Mover::WriteStep(const FreshService& fresh, const state::MoveRecord& record) {
  auto& tracked = tracked_.at(fresh.Service().id);
  for (const auto& node : planning::ExcludedSources(record)) tracked.maybe_excluded.insert(node);
  log_.Debug("move step", {{"service", fresh.Service().name}, {"step", Name(record.step)}});
  fresh.Write(state::WithMove(state::OwnerSpec(fresh.document).value(), record));
}

std::vector<Status::Move> Mover::Describe() const {
  std::vector<Status::Move> moves;
  for (const auto& [id, tracked] : tracked_) {
    const auto* workload = in_.store.Find(id);
    if (workload == nullptr || !workload->service.move) continue;
    const auto& record = workload->service.move->record;
    const auto step = in_.moves.Has(id) ? Name(record.step) : "waiting for a rollout";
    moves.push_back({workload->service.name, Hostnames(in_.store, record.from),
                     in_.store.HostnameOf(tracked.placed_on), std::string(step),
                     in_.loop.Now() - tracked.started});
  }
  return moves;
}

std::vector<std::string> Mover::AwaitingOwners() const {
  std::vector<std::string> names;
  for (const auto& [id, tracked] : tracked_) {
    const auto* workload = in_.store.Find(id);
    if (workload != nullptr && workload->service.move && !in_.moves.Has(id) &&
        workload->service.rollout == state::Rollout::kPaused) {
      names.push_back(workload->service.name);
    }
  }
  return names;
}

}  // namespace swarmctl::reconcilers
