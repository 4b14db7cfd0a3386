#include "reconcilers/service/force_updater.hpp"

#include "planning/balance/force_update.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kConvergencePoll = std::chrono::milliseconds(500);

}  // namespace

bool ForceUpdateWritten(const state::Service& service, const Order& order) {
  return order.force_update_shown ||
         (order.force_update && service.force_update >= *order.force_update);
}

void WriteForceUpdate(const ServiceInputs& in, const FreshService& fresh, const Order& order,
                      state::Version saved) {
  const auto& service = fresh.Service();
  auto spec = state::OwnerSpec(fresh.document).value();
  if (saved != 0) {
    const state::RollbackMarker marker{saved, service.rollback.marker.engine};
    // If the update fails, Swarm returns to the spec before it, so that one needs the marker too.
    auto early = state::WithEarlyMarker(spec, marker);
    if (service.rolls_back_on_failure && early != fresh.document["Spec"].Object())
      return fresh.Write(std::move(early));
    spec = state::WithMarker(std::move(spec), marker);
  }
  if (!order.force_update) {
    in.events.Record({.kind = Event::Kind::kForceUpdateStarted,
                      .service = service.name,
                      .details = {{"replicas", service.replicas}}});
    if (!service.local_data.empty()) {
      in.events.Record({.kind = Event::Kind::kLocalDataLeft,
                        .service = service.name,
                        .details = {{"data", service.local_data}}});
    }
    const bool gap = !service.starts_first && service.replicas == 1;
    for (const auto& harm : planning::HarmsOfRestart(service, gap)) in.Report(service.id, harm);
    if (const auto harm = planning::RequestsLost(service)) in.Report(service.id, *harm);
  }
  // Remembered before the write, so that a lost reply cannot cause a second restart.
  const auto counter = service.force_update + 1;
  in.orders.NoteForceUpdate(service.id, counter);

  ObjectAt(spec, "TaskTemplate")["ForceUpdate"] = counter;
  fresh.Write(std::move(spec));
}

void FollowForceUpdate(const ServiceInputs& in, const FreshService& fresh, const Order& order,
                       bool cleaning_up) {
  using enum OrderResult::Kind;
  const auto& service = fresh.Service();
  in.orders.NoteForceUpdateShown(service.id);
  const auto verdict = planning::JudgeForceUpdate(fresh.workload, in.store, *order.force_update);
  if (verdict == planning::Convergence::kConverged && !cleaning_up) {
    in.orders.End(service.id, {kDone});
  } else if (verdict == planning::Convergence::kFailed) {
    in.orders.End(service.id, {kFailed, service.rollout_message});
  } else if (in.loop.Now() >= order.postponed + in.settings.move_timeout) {
    in.orders.End(service.id, {kFailed, "it did not converge in time"});
  } else if (in.shutting_down) {
    in.orders.End(service.id, {kRefused, "shutting down; Swarm finishes the update"});
  } else {
    return fresh.finish(RequeueAfter{kConvergencePoll});
  }
  fresh.finish(RequeueAfter());
}

}  // namespace swarmctl::reconcilers
