#include "reconcilers/service_reconciler.hpp"

#include <algorithm>

#include "reconcilers/planning/force_update.hpp"
#include "reconcilers/planning/safety.hpp"

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;

// Even a move that is long overdue gets this long, for Swarm to show what it has started.
constexpr Duration kLeastTimeForAdoptedMove = 5s;
constexpr Duration kHoldPoll = 20ms;
// A node that cannot be paused must not keep a move open for ever.
constexpr Duration kLongestHoldWait = 30s;
constexpr Duration kRolloutPoll = 500ms;
// Swarm may reject any update of a service, as when a network that it names is gone.
constexpr int kMostRefusedWrites = 5;

std::string Hostnames(const state::Store& store, const std::vector<state::NodeId>& nodes) {
  std::string names;
  for (const auto& node : nodes) names += (names.empty() ? "" : ",") + store.HostnameOf(node);
  return names;
}

bool RunsOnNode(const state::Workload& workload, const state::NodeId& node) {
  return std::ranges::any_of(workload.tasks,
                             [&](auto& task) { return task.Wanted() && task.node == node; });
}

}  // namespace

ServiceReconciler::ServiceReconciler(const Context& context, telemetry::Log log)
    : context_(context), log_(std::move(log)) {}

void ServiceReconciler::Notice(const state::Service& service) {
  if (!service.move && !service.rollback_holds_move) return;
  // Claimed before any node is reconciled, so that a hold left by an earlier leader stays on.
  if (service.move && !tracked_.contains(service.id)) {
    context_.board.moving.insert(service.id);
    SetClaim(service.id, {ExposedNodes(service.move->record)});
  }
  context_.Wake(service.id);
}

void ServiceReconciler::Reconcile(const state::ServiceId& id, Finish finish) {
  context_.cluster.ReadServices({id}, scope_.Token(), [=, this](const auto& documents) {
    if (!documents) return finish(Retry{documents.error()});
    const auto document = documents->find(id);
    const auto* workload = context_.store.Find(id);
    if (document == documents->end() || workload == nullptr) {
      Forget(id);
      HandIn(id, Receipt::Kind::kRefused, "the service was removed");
      return finish(Done());
    }
    Decide({*workload, JsonView(*document->second), finish});
  });
}

void ServiceReconciler::Decide(const Subject& subject) {
  const auto& service = subject.Service();
  if (service.move) return Continue(subject);
  if (service.rollback_holds_move && !InRollout(service)) {
    scrubbing_.insert(service.id);
    return Write(subject, subject.document["Spec"].Object());
  }
  Conclude(service.id);
  if (BeginForDrain(subject)) return;
  const auto order = context_.board.orders.find(service.id);
  if (order != context_.board.orders.end()) return BeginOrder(subject, order->second);
  Forget(service.id);
  subject.finish(Done());
}

void ServiceReconciler::Continue(const Subject& subject) {
  const auto& service = subject.Service();
  const auto& record = service.move->record;
  const auto now = context_.loop.Now();
  const auto [entry, adopted] = tracked_.try_emplace(service.id);
  auto& tracked = entry->second;
  if (adopted) {
    tracked.started = now;
    tracked.deadline =
        context_.Resume(record.deadline, kLeastTimeForAdoptedMove, context_.settings.move_timeout);
    log_.Info("resuming a move", {{"service", service.name}, {"step", Name(record.step)}});
  }
  if (std::exchange(tracked.version, service.version) != service.version)
    tracked.version_seen = now;
  tracked.begun = true;
  refusals_.erase(service.id);
  for (const auto& task : subject.workload.tasks) {
    if (tracked.landed.Empty() && !tracked.earlier_tasks.empty() &&
        !tracked.earlier_tasks.contains(task.id)) {
      tracked.landed = task.node;
    }
  }

  const auto facts = GatherFacts(subject.workload, tracked);
  const auto action = NextMoveAction(facts);
  const auto* wait = std::get_if<WaitFor>(&action);
  const auto* write = std::get_if<WriteMove>(&action);
  if (wait != nullptr && wait->rollout) {
    // The rollout may never end, so the pass does not wait for it.
    if (context_.board.moving.erase(service.id) > 0) context_.WakePass();
    HandIn(service.id, Receipt::Kind::kRefused, "its owner began a rollout; the move stays open");
    tracked.ordered = false;
  } else {
    context_.board.moving.insert(service.id);
  }
  if (write == nullptr || ExposedNodes(write->record).empty()) {
    SetClaim(service.id, {ExposedNodes(record)});
  } else if (AwaitHolds(service.id, *write, tracked)) {
    return subject.finish(RequeueAfter{kHoldPoll});
  }

  if (wait != nullptr) return subject.finish(RequeueAfter{wait->delay});
  if (write != nullptr) return WriteStep(subject, write->record);
  tracked.ending = std::get<EndMove>(action).abandoned;
  Write(subject, state::OwnerSpec(subject.document).value());
}

MoveFacts ServiceReconciler::GatherFacts(const state::Workload& workload,
                                         const Tracked& tracked) const {
  const auto now = context_.loop.Now();
  const auto& board = context_.board;
  MoveFacts facts{.workload = workload,
                  .store = context_.store,
                  .unchanged_for = now - tracked.version_seen,
                  .late = now >= tracked.deadline,
                  .cancelled = board.shutting_down || (tracked.ordered && board.orders_cancelled),
                  .intent = tracked.intent};
  for (const auto& [node, evacuation] : board.evacuations) {
    facts.leaving.insert(node);
    if (now >= evacuation.overdue_at) facts.overdue.insert(node);
    if (evacuation.MethodFor(workload.service.id) == DrainMethod::kOverlap)
      facts.may_overlap = true;
  }
  // A drain goes on through a shutdown.
  if (!tracked.ordered && !board.draining.empty()) facts.cancelled = false;
  return facts;
}

// Reports on the move that this process was following, now that the service no longer has it.
void ServiceReconciler::Conclude(const state::ServiceId& id) {
  if (scrubbing_.erase(id) + context_.board.moving.erase(id) > 0) context_.WakePass();
  const auto entry = tracked_.find(id);
  if (entry == tracked_.end() || !entry->second.begun) return;
  const auto tracked = std::move(tracked_.extract(entry).mapped());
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
  for (auto& [node, evacuation] : context_.board.evacuations) {
    if (!tracked.ordered && evacuation.steps.contains(id)) ++evacuation.attempts[id];
  }
  for (const auto& node : context_.board.draining) context_.Wake(node);
  if (!tracked.ordered) return;
  if (!tracked.ending) return HandIn(id, Receipt::Kind::kRefused, cause);
  HandIn(id, cause.empty() ? Receipt::Kind::kDone : Receipt::Kind::kFailed, cause, tracked.landed);
}

bool ServiceReconciler::BeginForDrain(const Subject& subject) {
  const auto& service = subject.Service();
  MoveRequest request{.stop_first = WhyNotOverlap(service).has_value()};
  for (auto& [node, evacuation] : context_.board.evacuations) {
    if (refusals_.contains(service.id) && refusals_[service.id] >= kMostRefusedWrites) {
      evacuation.attempts[service.id] = Evacuation::kMostAttempts;
    }
    if (evacuation.MethodFor(service.id) != DrainMethod::kLeaveToSwarm &&
        !evacuation.Exhausted(service.id) && context_.loop.Now() < evacuation.overdue_at &&
        RunsOnNode(subject.workload, node)) {
      request.from.push_back(node);
    }
  }
  if (request.from.empty()) return false;
  if (!force_targets_.contains(service.id)) {
    HandIn(service.id, Receipt::Kind::kRefused, "a drain needs the service first");
  }
  if (WhyNotWrite(service)) {
    subject.finish(RequeueAfter{kRolloutPoll});
    return true;
  }
  if (force_targets_.contains(service.id)) {
    // Its rollout has ended, so let the order end too before the move begins.
    HandIn(service.id, Receipt::Kind::kDone, "");
  }
  Begin(subject, request, false);
  return true;
}

void ServiceReconciler::BeginOrder(const Subject& subject, const Order& order) {
  const auto& service = subject.Service();
  const auto end = [&](Receipt::Kind kind, std::string_view cause) {
    Forget(service.id);
    HandIn(service.id, kind, std::string(cause));
    subject.finish(Done());
  };
  const bool forcing = order.move.reason == MoveReason::kForceUpdate;
  if (forcing && force_targets_.contains(service.id) &&
      service.force_update >= force_targets_[service.id]) {
    return FollowForceUpdate(subject, order);
  }
  if (refusals_.contains(service.id) && refusals_[service.id] >= kMostRefusedWrites) {
    return end(Receipt::Kind::kFailed, "the Engine refused the update");
  }
  if (context_.board.orders_cancelled) return end(Receipt::Kind::kRefused, "cancelled");

  const auto ready = std::ranges::count_if(
      subject.workload.tasks, [&](const auto& task) { return context_.store.IsReady(task); });
  const auto reason = forcing ? WhyNotForceUpdate(service)
                              : WhyNotMove(service, ready, context_.settings.allow_interruption);
  if (reason) return end(Receipt::Kind::kRefused, Name(*reason));
  if (forcing) return ForceUpdate(subject);
  if (!context_.board.draining.empty() || !RunsOnNode(subject.workload, order.move.from) ||
      order.move.stop_first != WhyNotOverlap(service).has_value() ||
      (!order.move.steering.Empty() && !MaySteer(subject.workload, order.move.steering))) {
    return end(Receipt::Kind::kRefused, "the cluster changed since the plan");
  }
  Begin(subject,
        {.from = {order.move.from},
         .count = 1,
         .stop_first = order.move.stop_first,
         .steering = order.move.steering},
        true);
}

void ServiceReconciler::Begin(const Subject& subject, MoveRequest request, bool ordered) {
  const auto& service = subject.Service();
  const auto timeout = context_.settings.move_timeout;
  request.deadline = context_.loop.WallNow() + timeout;
  const auto write = BeginMove(subject.workload, context_.store, request);
  if (!write) return subject.finish(RequeueAfter{kRolloutPoll});

  auto& tracked = tracked_[service.id];
  tracked.started = context_.loop.Now();
  tracked.deadline = tracked.started + timeout;
  tracked.intent = request.steering;
  tracked.ordered = ordered;
  for (const auto& task : subject.workload.tasks) tracked.earlier_tasks.insert(task.id);
  if (AwaitHolds(service.id, *write, tracked)) return subject.finish(RequeueAfter{kHoldPoll});

  log_.Info("moving", {{"service", service.name},
                       {"from", Hostnames(context_.store, request.from)},
                       {"tasks", write->record.count},
                       {"order", request.stop_first ? "stop-first" : "start-first"},
                       {"for", ordered ? "pass" : "drain"}});
  ++refusals_[service.id];
  context_.board.moving.insert(service.id);
  WriteStep(subject, write->record);
}

// The target is remembered before the write, so that a lost reply cannot cause a second restart.
void ServiceReconciler::ForceUpdate(const Subject& subject) {
  const auto& service = subject.Service();
  if (!force_targets_.contains(service.id)) {
    log_.Info("force-updating", {{"service", service.name}, {"replicas", service.replicas}});
    if (!service.local_data.empty()) {
      log_.Warn("service has local data that will not follow its tasks",
                {{"service", service.name}, {"data", service.local_data}});
    }
  }
  auto spec = subject.document["Spec"].Object();
  ObjectAt(spec, "TaskTemplate")["ForceUpdate"] = force_targets_[service.id] =
      service.force_update + 1;
  ++refusals_[service.id];
  Write(subject, std::move(spec));
}

void ServiceReconciler::FollowForceUpdate(const Subject& subject, const Order& order) {
  const auto& service = subject.Service();
  const auto verdict =
      JudgeForceUpdate(subject.workload, context_.store, force_targets_[service.id]);
  const bool late = context_.loop.Now() >= order.issued + context_.settings.move_timeout;
  // Swarm carries the update on by itself, so a shutdown need not wait for it.
  if (verdict == Convergence::kUnderWay && !late && !context_.board.shutting_down) {
    return subject.finish(RequeueAfter{kRolloutPoll});
  }
  Forget(service.id);
  if (verdict == Convergence::kConverged) {
    HandIn(service.id, Receipt::Kind::kDone, "");
  } else if (verdict == Convergence::kFailed) {
    HandIn(service.id, Receipt::Kind::kFailed, service.rollout_message);
  } else if (late) {
    HandIn(service.id, Receipt::Kind::kFailed, "it did not converge in time");
  } else {
    HandIn(service.id, Receipt::Kind::kRefused, "shutting down; Swarm goes on with the update");
  }
  subject.finish(Done());
}

// Claims the nodes that the write exposes, and says whether it must wait for any to be paused.
bool ServiceReconciler::AwaitHolds(const state::ServiceId& id, const WriteMove& write,
                                   Tracked& tracked) {
  SetClaim(id, {ExposedNodes(write.record), !write.pause.empty()});
  const bool active = std::ranges::any_of(write.pause, [&](const state::NodeId& node_id) {
    const auto* node = context_.store.Find(node_id);
    return node != nullptr && (node->availability == state::Availability::kActive ||
                               context_.board.unsettled.contains(node_id));
  });
  const auto now = context_.loop.Now();
  if (!tracked.hold_asked) tracked.hold_asked = now;
  if (active && now - *tracked.hold_asked < kLongestHoldWait) return true;
  tracked.hold_asked.reset();
  return false;
}

void ServiceReconciler::SetClaim(const state::ServiceId& id, Claim claim) {
  auto& claims = context_.board.claims;
  const auto before = claims.contains(id) ? claims.at(id) : Claim();
  if (before == claim) return;
  for (const auto& node : before.nodes) context_.Wake(node);
  for (const auto& node : claim.nodes) context_.Wake(node);
  claims.erase(id);
  if (!claim.nodes.empty()) claims[id] = std::move(claim);
}

void ServiceReconciler::WriteStep(const Subject& subject, const state::MoveRecord& record) {
  log_.Debug("move step", {{"service", subject.Service().name}, {"step", Name(record.step)}});
  Write(subject, state::WithMove(state::OwnerSpec(subject.document).value(), record));
}

void ServiceReconciler::Write(const Subject& subject, json::object spec) {
  if (const auto allowed = context_.MayWrite(); !allowed) {
    return subject.finish(Retry{allowed.error()});
  }
  const auto& service = subject.Service();
  context_.engine.UpdateService(service.id, service.version, std::move(spec), scope_.Token(),
                                [finish = subject.finish](const Result<json::value>& reply) {
                                  if (!reply) return finish(Retry{reply.error()});
                                  finish(RequeueAfter());
                                });
}

void ServiceReconciler::Forget(const state::ServiceId& id) {
  SetClaim(id, {});
  tracked_.erase(id);
  force_targets_.erase(id);
  refusals_.erase(id);
  if (scrubbing_.erase(id) + context_.board.moving.erase(id) > 0) context_.WakePass();
}

void ServiceReconciler::HandIn(const state::ServiceId& id, Receipt::Kind kind, std::string cause,
                               state::NodeId node) {
  auto order = context_.board.orders.extract(id);
  if (order.empty()) return;
  force_targets_.erase(id);
  context_.board.receipts.push_back(
      {std::move(order.mapped().move), kind, std::move(node), std::move(cause)});
  context_.WakePass();
}

std::vector<Status::Move> ServiceReconciler::OpenMoves() const {
  std::vector<Status::Move> moves;
  const auto now = context_.loop.Now();
  for (const auto& [id, tracked] : tracked_) {
    const auto* workload = context_.store.Find(id);
    if (workload == nullptr || !workload->service.move) continue;
    const auto& record = workload->service.move->record;
    moves.push_back({workload->service.name, Hostnames(context_.store, record.from),
                     context_.store.HostnameOf(tracked.landed),
                     context_.board.moving.contains(id) ? std::string(Name(record.step))
                                                        : "waiting for a rollout",
                     now - tracked.started});
  }
  return moves;
}

}  // namespace swarmctl::reconcilers
