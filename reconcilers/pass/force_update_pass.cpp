#include "planning/balance/force_update.hpp"
#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {
namespace {

// Orders one force-update every REBALANCE_SERVICE_DELAY, without waiting for the last to converge.
class ForceUpdatePass final : public PassStrategy {
 public:
  ForceUpdatePass(const Context& context, telemetry::Log log, Pass& pass,
                  const MemoryEstimates& estimates)
      : context_(context), log_(std::move(log)), pass_(pass), estimates_(estimates) {
    auto choice = ChooseForceUpdates(context.store.Snap(), pass.hot);
    services_ = std::move(choice.services);
    for (const auto& skip : choice.skipped) pass.skipped.emplace(skip.service, skip);
    if (pass.hot) LogHotFilter(log_, context.store, *pass.hot, services_.size());
  }

  void Step(Finish finish) override {
    if (next_ == services_.size()) {
      pass_.exit = services_.empty() ? ExitReason::kNoEligibleServices : ExitReason::kCompleted;
      return finish(RequeueAfter());
    }
    if (context_.loop.Now() < due_) return finish(RequeueAfter{due_ - context_.loop.Now()});
    if (!pass_.uses_memory || next_ == 0) return OrderNext(finish);
    context_.memory->Refresh(scope_.Token(), [=, this](const auto&) { OrderNext(finish); });
  }

  void Take(const Receipt& receipt) override {
    const bool failed = receipt.kind == Receipt::Kind::kFailed;
    const auto* result = receipt.kind == Receipt::Kind::kDone ? "converged" : "refused";
    context_.instruments.ForceUpdates(failed ? "failed" : result).Increment();
    if (!failed) return;
    log_.Warn("force-update failed",
              {{"service", context_.store.NameOf(receipt.move.service)}, {"error", receipt.cause}});
  }

 private:
  void OrderNext(const Finish& finish) {
    const auto use = pass_.uses_memory ? CurrentMemory(context_, estimates_) : MemoryUse();
    if (pass_.exit || !context_.board.draining.empty()) return finish(Done());
    if (!use.empty() && VarianceOf(use) < context_.settings.variance_threshold) {
      pass_.exit = ExitReason::kVarianceBelowThreshold;
    } else if (context_.settings.dry_run) {
      for (const auto& service : services_) {
        context_.instruments.ForceUpdates("planned").Increment();
        log_.Info("dry run: would force-update", {{"service", context_.store.NameOf(service)}});
      }
      pass_.exit = ExitReason::kDryRun;
    } else {
      const auto& service = services_[next_++];
      const auto now = context_.loop.Now();
      context_.board.orders[service] = {{.service = service, .reason = MoveReason::kForceUpdate},
                                        now};
      context_.Wake(service);
      due_ = now + context_.settings.service_delay;
    }
    finish(RequeueAfter());
  }

  const Context& context_;
  telemetry::Log log_;
  Pass& pass_;
  const MemoryEstimates& estimates_;
  std::vector<state::ServiceId> services_;
  std::size_t next_ = 0;
  Time due_ = Time::min();
  Scope scope_;
};

}  // namespace

std::unique_ptr<PassStrategy> MakeForceUpdatePass(const Context& context, telemetry::Log log,
                                                  Pass& pass, const MemoryEstimates& estimates) {
  return std::make_unique<ForceUpdatePass>(context, std::move(log), pass, estimates);
}

}  // namespace swarmctl::reconcilers
