#include <deque>

#include "planning/balance/force_update.hpp"
#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {
namespace {

// MoveQueue one force-update every REBALANCE_SERVICE_DELAY, without waiting for the last to
// converge.
class ForceUpdatePass final : public PassStrategy {
 public:
  ForceUpdatePass(const PassInputs& in, const telemetry::Log& log, Pass& pass)
      : in_(in), pass_(pass) {
    auto choice = ChooseForceUpdates(in.store.Snap(), Policy());
    services_.assign(choice.services.begin(), choice.services.end());
    pass.skipped = std::move(choice.skipped);
    if (pass.criterion.hot) LogHotFilter(log, in.store, *pass.criterion.hot, services_.size());
  }

  void Step(Finish finish) override {
    if (services_.empty()) {
      pass_.exit =
          due_ ? planning::ExitReason::kCompleted : planning::ExitReason::kNoEligibleServices;
      return finish(RequeueAfter());
    }
    if (due_ && in_.loop.Now() < *due_) return finish(RequeueAfter{*due_ - in_.loop.Now()});
    if (!pass_.criterion.ByMemory() || !due_) return UpdateNext(finish);
    in_.memory->Refresh(scope_.Token(), [=, this](const auto&) { UpdateNext(finish); });
  }

  void Take(const IntentResult& result) override {
    Event event{.kind = Event::Kind::kForceUpdateConverged,
                .service = in_.store.NameOf(result.move.service)};
    if (result.kind == IntentResult::Kind::kFailed) {
      event.kind = Event::Kind::kForceUpdateFailed;
      event.details["error"] = result.cause;
    } else if (result.kind == IntentResult::Kind::kRefused) {
      event.kind = Event::Kind::kForceUpdateRefused;
      event.details["reason"] = result.cause;
    }
    in_.events.Record(event);
    // A drain began just after the move was queued. The service gets its turn when that has ended.
    if (result.refusal == planning::SkipReason::kDrainInProgress) {
      services_.push_front(result.move.service);
      if (pass_.exit == planning::ExitReason::kCompleted) pass_.exit.reset();
    }
  }

 private:
  planning::PassPolicy Policy() const {
    auto policy = MakePolicy(in_.settings, pass_.criterion, CurrentMemory(in_, nullptr));
    policy.admission.rules = in_.Facts().rules;
    return policy;
  }

  void UpdateNext(const Finish& finish) {
    if (in_.WhyNoMove()) return finish(RequeueAfter());
    if (Policy().Satisfied()) {
      pass_.exit = planning::ExitReason::kVarianceBelowThreshold;
    } else if (in_.settings.dry_run) {
      for (const auto& service : services_)
        in_.events.Record({Event::Kind::kForceUpdatePlanned, in_.store.NameOf(service)});
      pass_.exit = planning::ExitReason::kDryRun;
    } else {
      const planning::Move move{.service = services_.front(),
                                .reason = planning::MoveReason::kForceUpdate};
      return Spend(in_, pass_, {move}, scope_.Token(), [=, this](std::size_t paid) {
        if (paid > 0 && !pass_.exit) {
          in_.intents.Give({move}, in_.loop.Now());
          std::erase(services_, move.service);
          due_ = in_.loop.Now() + in_.settings.service_delay;
        }
        finish(RequeueAfter());
      });
    }
    finish(RequeueAfter());
  }

  const PassInputs& in_;
  Pass& pass_;
  std::deque<state::ServiceId> services_;  // Still to be queued.
  std::optional<Time> due_;                // Of the next one. Not set before the first.
  Scope scope_;
};

}  // namespace

std::unique_ptr<PassStrategy> MakeForceUpdatePass(const PassInputs& in, const telemetry::Log& log,
                                                  Pass& pass) {
  return std::make_unique<ForceUpdatePass>(in, log, pass);
}

}  // namespace swarmctl::reconcilers
