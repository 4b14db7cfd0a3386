#include "reconcilers/service/service_reconciler.hpp"

#include "planning/model/safety.hpp"
#include "reconcilers/service/force_updater.hpp"
#include "reconcilers/shared/pass_facts.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kRolloutPoll = std::chrono::milliseconds(500);
// Swarm may reject every update of a service, as when a network that it names is gone.
constexpr Duration kTimeToBeginOrder = std::chrono::seconds(10);

}  // namespace

ServiceReconciler::ServiceReconciler(ServiceInputs inputs, Queues queues, telemetry::Log log)
    : in_(inputs), queues_(queues), mover_(in_, std::move(log)) {}

void ServiceReconciler::Notice(const state::Service& service) {
  if (!service.move && !service.rollback_holds_move) return;
  mover_.Expect(service);
  queues_.Wake(service.id);
}

void ServiceReconciler::Reconcile(const state::ServiceId& id, Finish finish) {
  in_.cluster.ReadServices({id}, scope_.Token(), [=, this](const auto& documents) {
    if (!documents) return finish(Retry{documents.error()});
    const auto document = documents->find(id);
    const auto* workload = in_.store.Find(id);
    if (document == documents->end() || workload == nullptr) {
      mover_.Forget(id);
      in_.orders.End(id, {OrderResult::Kind::kRefused, "the service was removed"});
      return finish(Done());
    }
    Decide({in_.writer, *workload, JsonView(*document->second), scope_.Token(), finish});
  });
}

void ServiceReconciler::Decide(const FreshService& fresh) {
  const auto& service = fresh.Service();
  if (service.move) return mover_.Continue(fresh);
  if (service.rollback_holds_move && !planning::InRollout(service))
    return fresh.Write(fresh.document["Spec"].Object());
  mover_.Conclude(service.id);

  if (const auto* order = in_.orders.Find(service.id)) {
    if (ForceUpdateWritten(service, *order)) return FollowForceUpdate(in_, fresh, *order);
    if (BeginOrder(fresh, *order)) return;
  }
  BeginDrainMove(fresh);
}

bool ServiceReconciler::BeginOrder(const FreshService& fresh, const Order& order) {
  const auto& id = fresh.Service().id;
  const auto& move = order.move;
  if (in_.loop.Now() >= order.given + kTimeToBeginOrder) {
    in_.orders.End(id, {OrderResult::Kind::kFailed, "the Engine did not take the update"});
    return false;
  }
  auto facts = PassFacts(in_.settings, in_.orders, in_.drains);
  facts.workload = &fresh.workload;
  facts.ready = in_.store.CountReady(fresh.workload);
  if (const auto refusal = Admit(move, facts)) {
    in_.orders.End(id, {.kind = OrderResult::Kind::kRefused,
                        .cause = std::string(Name(*refusal)),
                        .refusal = refusal});
    return false;
  }
  if (move.reason == planning::MoveReason::kForceUpdate) {
    WriteForceUpdate(in_, fresh, order);
  } else {
    mover_.Begin(
        fresh,
        {.from = {move.from}, .count = 1, .stop_first = move.stop_first, .steering = move.steering},
        true);
  }
  return true;
}

// One move takes the service off every node whose drain asks for that.
void ServiceReconciler::BeginDrainMove(const FreshService& fresh) {
  using planning::DrainMethod;
  const auto& service = fresh.Service();
  std::vector<state::NodeId> from;
  bool may_start_later = false;
  for (const auto& [node, work] : in_.drains.All()) {
    const auto method = work.MethodFor(service.id).value_or(DrainMethod::kLeaveToSwarm);
    if (!work.last_call || method == DrainMethod::kLeaveToSwarm || !fresh.workload.WantedOn(node))
      continue;
    const auto refusal = planning::Admit(
        {.service = service.id, .from = node, .reason = planning::MoveReason::kDrain},
        {.out_of_time = in_.loop.Now() >= *work.last_call,
         .workload = &fresh.workload,
         .failed_moves = work.FailedMoves(service.id)});
    if (!refusal) from.push_back(node);
    may_start_later = true;
  }
  if (from.empty()) {
    mover_.Forget(service.id);
    return fresh.finish(may_start_later ? Outcome(RequeueAfter{kRolloutPoll}) : Done());
  }
  mover_.Begin(
      fresh, {.from = std::move(from), .stop_first = planning::WhyNotOverlap(service).has_value()},
      false);
}

}  // namespace swarmctl::reconcilers
