#include "reconcilers/service/force_updater.hpp"

#include "planning/balance/force_update.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kConvergencePoll = std::chrono::milliseconds(500);

}  // namespace

bool ForceUpdateLanded(const state::Service& service, const Order& order) {
  return order.force_update && service.force_update >= *order.force_update;
}

void WriteForceUpdate(const FreshService& fresh, Order& order, const telemetry::Log& log) {
  const auto& service = fresh.Service();
  if (!order.force_update) {
    log.Info("force-updating", {{"service", service.name}, {"replicas", service.replicas}});
    if (!service.local_data.empty()) {
      log.Warn("service has local data that will not follow its tasks",
               {{"service", service.name}, {"data", service.local_data}});
    }
  }
  // Remembered before the write, so that a lost reply cannot cause a second restart.
  order.force_update = service.force_update + 1;
  auto spec = fresh.document["Spec"].Object();
  ObjectAt(spec, "TaskTemplate")["ForceUpdate"] = *order.force_update;
  fresh.Write(std::move(spec));
}

void FollowForceUpdate(const FreshService& fresh, const Order& order) {
  const auto& context = fresh.context;
  const auto& service = fresh.Service();
  const auto verdict = JudgeForceUpdate(fresh.workload, context.store, *order.force_update);
  if (verdict == Convergence::kConverged) {
    context.HandIn(service.id, Receipt::Kind::kDone);
  } else if (verdict == Convergence::kFailed) {
    context.HandIn(service.id, Receipt::Kind::kFailed, service.rollout_message);
  } else if (context.loop.Now() >= order.issued + context.settings.move_timeout) {
    context.HandIn(service.id, Receipt::Kind::kFailed, "it did not converge in time");
  } else if (context.board.shutting_down) {
    context.HandIn(service.id, Receipt::Kind::kRefused, "shutting down; Swarm finishes the update");
  } else {
    return fresh.finish(RequeueAfter{kConvergencePoll});
  }
  fresh.finish(RequeueAfter());
}

}  // namespace swarmctl::reconcilers
