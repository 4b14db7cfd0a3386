#include "reconcilers/runtime/reconcile_loop.hpp"

namespace swarmctl::reconcilers {
namespace {

prometheus::Counter& ReconcileCounter(telemetry::Metrics& metrics, const std::string& controller,
                                      const std::string& result) {
  return metrics.Counter("controller_runtime_reconcile_total", "Reconciles, by result.",
                         {{"controller", controller}, {"result", result}});
}

}  // namespace

ReconcileMetrics::ReconcileMetrics(telemetry::Metrics& metrics, const std::string& controller)
    : name(controller),
      queue(metrics, controller),
      successes(ReconcileCounter(metrics, controller, "success")),
      failures(ReconcileCounter(metrics, controller, "error")),
      requeues(ReconcileCounter(metrics, controller, "requeue")),
      delayed_requeues(ReconcileCounter(metrics, controller, "requeue_after")),
      errors(metrics.Counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.",
                             {{"controller", controller}})),
      time(metrics.Histogram("controller_runtime_reconcile_time_seconds",
                             "How long a reconcile took.",
                             {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60},
                             {{"controller", controller}})),
      active_workers(metrics.Gauge("controller_runtime_active_workers", "Reconciles under way.",
                                   {{"controller", controller}})) {}

ReconcileLoop::ReconcileLoop(Loop& loop, ReconcileMetrics& metrics, telemetry::Log log, Parts parts)
    : loop_(loop),
      metrics_(metrics),
      log_(std::move(log)),
      parts_(std::move(parts)),
      queue_(loop, metrics.queue, [this] { Wake(); }) {}

ReconcileLoop::~ReconcileLoop() { metrics_.active_workers.Set(0); }

void ReconcileLoop::Wake() {
  if (!std::exchange(waking_, true)) loop_.After({}, scope_.Token(), [this] { Dispatch(); });
}

void ReconcileLoop::Dispatch() {
  waking_ = false;
  while (active_ < parts_.workers && parts_.gate()) {
    const auto key = queue_.Take();
    if (!key) return;
    metrics_.active_workers.Set(++active_);
    parts_.reconcile(*key, [this, key = *key, started = loop_.Now()](const Outcome& outcome) {
      Complete(key, started, outcome);
    });
  }
}

void ReconcileLoop::Complete(const WorkQueue::Key& key, Time started, const Outcome& outcome) {
  metrics_.active_workers.Set(--active_);
  metrics_.time.Observe(Seconds(loop_.Now() - started));
  std::visit(Overloaded{[&](const Done&) {
                          metrics_.successes.Increment();
                          queue_.Forget(key);
                        },
                        [&](const RequeueAfter& again) {
                          const bool now = again.delay <= Duration::zero();
                          (now ? metrics_.requeues : metrics_.delayed_requeues).Increment();
                          queue_.Forget(key);
                          queue_.AddAfter(key, again.delay);
                        },
                        [&](const Retry& retry) {
                          queue_.AddWithBackoff(key);
                          // Losing a race for a version is routine: the next try reads again.
                          if (retry.error.kind == ErrorKind::kConflict) {
                            return metrics_.requeues.Increment();
                          }
                          metrics_.failures.Increment();
                          metrics_.errors.Increment();
                          log_.Warn("reconcile failed; will retry",
                                    {{"controller", metrics_.name},
                                     {"key", key},
                                     {"error", retry.error.message}});
                        }},
             outcome);
  queue_.Done(key);
  if (queue_.Depth() > 0) Wake();
}

}  // namespace swarmctl::reconcilers
