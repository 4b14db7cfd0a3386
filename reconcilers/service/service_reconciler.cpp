#include "reconcilers/service/service_reconciler.hpp"

#include <algorithm>

#include "planning/model/safety.hpp"
#include "reconcilers/service/force_updater.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kRolloutPoll = std::chrono::milliseconds(500);
// Swarm may reject every update of a service, as when a network that it names is gone.
constexpr Duration kTimeToBeginOrder = std::chrono::seconds(10);

}  // namespace

ServiceReconciler::ServiceReconciler(const Context& context, telemetry::Log log)
    : context_(context), log_(log), mover_(context, std::move(log)) {}

void ServiceReconciler::Notice(const state::Service& service) {
  if (!service.move && !service.rollback_holds_move) return;
  mover_.Expect(service);
  context_.Wake(service.id);
}

void ServiceReconciler::Reconcile(const state::ServiceId& id, Finish finish) {
  context_.cluster.ReadServices({id}, scope_.Token(), [=, this](const auto& documents) {
    if (!documents) return finish(Retry{documents.error()});
    const auto document = documents->find(id);
    const auto* workload = context_.store.Find(id);
    if (document == documents->end() || workload == nullptr) {
      mover_.Forget(id);
      context_.HandIn(id, Receipt::Kind::kRefused, "the service was removed");
      return finish(Done());
    }
    Decide({context_, *workload, JsonView(*document->second), scope_.Token(), finish});
  });
}

void ServiceReconciler::Decide(const FreshService& fresh) {
  const auto& service = fresh.Service();
  if (service.move) return mover_.Continue(fresh);
  if (service.rollback_holds_move && !InRollout(service)) {
    return fresh.Write(fresh.document["Spec"].Object());
  }
  mover_.Conclude(service.id);

  const auto entry = context_.board.orders.find(service.id);
  auto* order = entry == context_.board.orders.end() ? nullptr : &entry->second;
  if (order != nullptr && ForceUpdateLanded(service, *order)) {
    return FollowForceUpdate(fresh, *order);
  }
  auto leaving = NodesToEvacuate(fresh.workload);
  if (leaving.empty() && order != nullptr) return BeginOrder(fresh, *order);

  context_.HandIn(service.id, Receipt::Kind::kRefused, "a drain needs the service first");
  if (leaving.empty() || WhyNotWrite(service)) {
    mover_.Forget(service.id);
    return fresh.finish(leaving.empty() ? Outcome(Done()) : RequeueAfter{kRolloutPoll});
  }
  mover_.Begin(
      fresh, {.from = std::move(leaving), .stop_first = WhyNotOverlap(service).has_value()}, false);
}

std::vector<state::NodeId> ServiceReconciler::NodesToEvacuate(
    const state::Workload& workload) const {
  const auto& id = workload.service.id;
  std::vector<state::NodeId> nodes;
  for (const auto& [node, evacuation] : context_.board.evacuations) {
    if (evacuation.MethodFor(id) != DrainMethod::kLeaveToSwarm && !evacuation.Exhausted(id) &&
        context_.loop.Now() < evacuation.overdue_at && workload.WantedOn(node)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

void ServiceReconciler::BeginOrder(const FreshService& fresh, Order& order) {
  const auto& move = order.move;
  const bool overdue = context_.loop.Now() >= order.issued + kTimeToBeginOrder;
  const auto why = overdue ? "the Engine did not take the update" : WhyDrop(fresh.workload, move);
  if (!why.empty()) {
    const auto& id = fresh.Service().id;
    mover_.Forget(id);
    context_.HandIn(id, overdue ? Receipt::Kind::kFailed : Receipt::Kind::kRefused, why);
    return fresh.finish(Done());
  }
  if (move.reason == MoveReason::kForceUpdate) return WriteForceUpdate(fresh, order, log_);
  mover_.Begin(
      fresh,
      {.from = {move.from}, .count = 1, .stop_first = move.stop_first, .steering = move.steering},
      true);
}

// The order was planned on an older reading, so the rules are checked again on this one.
std::string ServiceReconciler::WhyDrop(const state::Workload& workload, const Move& move) const {
  const auto& service = workload.service;
  if (context_.board.orders_cancelled) return "cancelled";
  const bool forcing = move.reason == MoveReason::kForceUpdate;
  const auto reason = forcing ? WhyNotForceUpdate(service)
                              : WhyNotMove(service, context_.store.CountReady(workload),
                                           context_.settings.allow_interruption);
  if (reason) return std::string(Name(*reason));
  if (forcing) return "";
  const bool still_fits = context_.board.draining.empty() && workload.WantedOn(move.from) &&
                          move.stop_first == WhyNotOverlap(service).has_value() &&
                          (move.steering.Empty() || MaySteer(workload, move.steering));
  return still_fits ? "" : "the cluster changed since the plan";
}

}  // namespace swarmctl::reconcilers
