#include "reconcilers/service/mover.hpp"

#include <algorithm>

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;

// Even a move that is long overdue gets this long, for Swarm to show what it has started.
constexpr Duration kLeastTimeForAdoptedMove = 5s;
constexpr Duration kHoldPoll = 20ms;
// A node that cannot be paused must not keep a move open for ever.
constexpr Duration kLongestHoldWait = 30s;

std::string Hostnames(const state::Store& store, const std::vector<state::NodeId>& nodes) {
  std::string names;
  for (const auto& node : nodes) names += (names.empty() ? "" : ",") + store.HostnameOf(node);
  return names;
}

}  // namespace

Mover::Mover(const Context& context, telemetry::Log log)
    : context_(context), log_(std::move(log)) {}

void Mover::Expect(const state::Service& service) {
  if (tracked_.contains(service.id)) return;
  SetMoving(service.id, true);
  if (service.move) SetClaim(service.id, {ExcludedSources(service.move->record)});
}

void Mover::Begin(const FreshService& fresh, MoveRequest request, bool ordered) {
  const auto& service = fresh.Service();
  const auto timeout = context_.settings.move_timeout;
  request.deadline = context_.loop.WallNow() + timeout;
  const auto write = BeginMove(fresh.workload, context_.store, request);

  auto& tracked = tracked_[service.id];
  tracked.started = context_.loop.Now();
  tracked.deadline = tracked.started + timeout;
  tracked.ordered = ordered;
  tracked.intent = request.steering;
  for (const auto& task : fresh.workload.tasks) tracked.earlier_tasks.insert(task.id);
  SetMoving(service.id, true);
  if (AwaitHolds(service.id, write, tracked)) return fresh.finish(RequeueAfter{kHoldPoll});
  WriteStep(fresh, write.record);
}

Mover::Tracked& Mover::Track(const state::Workload& workload) {
  const auto& service = workload.service;
  const auto& record = service.move->record;
  const auto now = context_.loop.Now();
  const auto [entry, adopted] = tracked_.try_emplace(service.id);
  auto& tracked = entry->second;
  if (adopted) {
    tracked.started = now;
    tracked.deadline =
        context_.Resume(record.deadline, kLeastTimeForAdoptedMove, context_.settings.move_timeout);
  }
  const bool healed =
      record.ready < record.replicas && context_.store.CountReady(workload) > record.ready;
  tracked.diverted = service.move->OwnerWrote() || healed;
  if (!tracked.version) {
    log_.Info(adopted ? "resuming a move" : "moving",
              {{"service", service.name},
               {"from", Hostnames(context_.store, record.from)},
               {"tasks", record.count},
               {"order", record.stop_first ? "stop-first" : "start-first"},
               {"step", Name(record.step)}});
  }
  if (std::exchange(tracked.version, service.version) != service.version) {
    tracked.version_seen = now;
    tracked.exposed.clear();
  }

  if (!tracked.landed.Empty() || tracked.earlier_tasks.empty()) return tracked;
  for (const auto& task : workload.tasks) {
    if (!task.node.Empty() && !tracked.earlier_tasks.contains(task.id)) tracked.landed = task.node;
  }
  return tracked;
}

void Mover::Continue(const FreshService& fresh) {
  const auto& service = fresh.Service();
  auto& tracked = Track(fresh.workload);
  const auto action = NextMoveAction(GatherFacts(fresh.workload, tracked));
  const auto* wait = std::get_if<WaitFor>(&action);
  const auto* write = std::get_if<WriteMove>(&action);

  // A rollout may never end, so neither the pass nor a shutdown waits for it.
  const bool stalled = wait != nullptr && wait->rollout;
  SetMoving(service.id, !stalled);
  if (stalled || !tracked.ordered) {
    tracked.ordered = false;
    context_.HandIn(service.id, Receipt::Kind::kRefused, "it has a move open that must end first");
  }
  const auto& record = service.move->record;
  const auto order = context_.board.orders.find(service.id);
  if (order != context_.board.orders.end() &&
      IsRetiring(write == nullptr ? record : write->record) &&
      !std::exchange(order->second.retiring, true)) {
    context_.WakePass();
  }
  if (write == nullptr || ExcludedSources(write->record).empty()) {
    tracked.hold_asked.reset();
    SetClaim(service.id, {ExcludedSources(record)});
  } else if (AwaitHolds(service.id, *write, tracked)) {
    return fresh.finish(RequeueAfter{kHoldPoll});
  }

  if (wait != nullptr) return fresh.finish(RequeueAfter{wait->delay});
  if (write != nullptr) return WriteStep(fresh, write->record);
  tracked.ending = std::get<EndMove>(action).abandoned;
  fresh.Write(state::OwnerSpec(fresh.document).value());
}

MoveFacts Mover::GatherFacts(const state::Workload& workload, const Tracked& tracked) const {
  const auto now = context_.loop.Now();
  const auto& board = context_.board;
  MoveFacts facts{.workload = workload,
                  .store = context_.store,
                  .unchanged_for = now - tracked.version_seen,
                  .late = now >= tracked.deadline,
                  // A drain goes on through a shutdown.
                  .cancelled = tracked.ordered ? board.orders_cancelled
                                               : board.shutting_down && board.draining.empty(),
                  .intent = tracked.intent};
  for (const auto& [node, evacuation] : board.evacuations) {
    facts.leaving.insert(node);
    if (now >= evacuation.overdue_at) facts.overdue.insert(node);
    if (evacuation.MethodFor(workload.service.id) == DrainMethod::kOverlap)
      facts.may_overlap = true;
  }
  return facts;
}

void Mover::Conclude(const state::ServiceId& id) {
  const auto entry = tracked_.find(id);
  if (entry == tracked_.end() || !entry->second.version) return;
  const auto tracked = entry->second;
  Forget(id);

  const auto cause = tracked.ending.value_or("its owner replaced the spec meanwhile");
  json::object fields{{"service", context_.store.NameOf(id)},
                      {"to", context_.store.HostnameOf(tracked.landed)},
                      {"seconds", Seconds(context_.loop.Now() - tracked.started)}};
  context_.instruments.Moves(cause.empty() ? "moved" : "abandoned").Increment();
  if (cause.empty()) {
    log_.Info("move complete", fields);
  } else {
    fields["reason"] = cause;
    log_.Warn("move abandoned", fields);
  }

  if (!tracked.ordered) {
    if (!tracked.ending || tracked.diverted) return;
    for (auto& [node, evacuation] : context_.board.evacuations) ++evacuation.attempts[id];
  } else if (!tracked.ending) {
    context_.HandIn(id, Receipt::Kind::kRefused, cause);
  } else {
    context_.HandIn(id, cause.empty() ? Receipt::Kind::kDone : Receipt::Kind::kFailed, cause,
                    tracked.landed);
  }
}

void Mover::Forget(const state::ServiceId& id) {
  tracked_.erase(id);
  SetClaim(id, {});
  SetMoving(id, false);
}

// Claims the nodes that the write exposes, and says whether it must wait for any to be paused.
bool Mover::AwaitHolds(const state::ServiceId& id, const WriteMove& write, Tracked& tracked) {
  SetClaim(id, {ExcludedSources(write.record), !write.pause.empty()});
  const bool active = std::ranges::any_of(write.pause, [&](const state::NodeId& node_id) {
    const auto* node = context_.store.Find(node_id);
    return node != nullptr && (node->availability == state::Availability::kActive ||
                               context_.board.unsettled.contains(node_id));
  });
  if (!tracked.hold_asked) tracked.hold_asked = context_.loop.Now();
  return active && context_.loop.Now() - *tracked.hold_asked < kLongestHoldWait;
}

void Mover::SetClaim(const state::ServiceId& id, Claim claim) {
  if (const auto tracked = tracked_.find(id); tracked != tracked_.end()) {
    for (const auto& node : tracked->second.exposed) {
      if (std::ranges::count(claim.nodes, node) == 0) claim.nodes.push_back(node);
    }
  }
  auto& claims = context_.board.claims;
  const auto before = claims.contains(id) ? claims.at(id) : Claim();
  if (before == claim) return;
  for (const auto& node : before.nodes) context_.Wake(node);
  for (const auto& node : claim.nodes) context_.Wake(node);
  claims.erase(id);
  if (!claim.nodes.empty()) claims[id] = std::move(claim);
}

void Mover::SetMoving(const state::ServiceId& id, bool moving) {
  if (moving) {
    context_.board.moving.insert(id);
  } else if (context_.board.moving.erase(id) > 0) {
    context_.WakePass();
    for (const auto& node : context_.board.draining) context_.Wake(node);
  }
}

void Mover::WriteStep(const FreshService& fresh, const state::MoveRecord& record) {
  auto& exposed = tracked_.at(fresh.Service().id).exposed;
  for (const auto& node : ExcludedSources(record)) {
    if (std::ranges::count(exposed, node) == 0) exposed.push_back(node);
  }
  log_.Debug("move step", {{"service", fresh.Service().name}, {"step", Name(record.step)}});
  fresh.Write(state::WithMove(state::OwnerSpec(fresh.document).value(), record));
}

std::vector<Status::Move> Mover::OpenMoves() const {
  std::vector<Status::Move> moves;
  for (const auto& [id, tracked] : tracked_) {
    const auto* workload = context_.store.Find(id);
    if (workload == nullptr || !workload->service.move) continue;
    const auto& record = workload->service.move->record;
    const auto step =
        context_.board.moving.contains(id) ? Name(record.step) : "waiting for a rollout";
    moves.push_back({workload->service.name, Hostnames(context_.store, record.from),
                     context_.store.HostnameOf(tracked.landed), std::string(step),
                     context_.loop.Now() - tracked.started});
  }
  return moves;
}

std::vector<std::string> Mover::AwaitingOwners() const {
  std::vector<std::string> names;
  for (const auto& [id, tracked] : tracked_) {
    const auto* workload = context_.store.Find(id);
    if (workload != nullptr && workload->service.move && !context_.board.moving.contains(id) &&
        workload->service.rollout == state::Rollout::kPaused) {
      names.push_back(workload->service.name);
    }
  }
  return names;
}

}  // namespace swarmctl::reconcilers
