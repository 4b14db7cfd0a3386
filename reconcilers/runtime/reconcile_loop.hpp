#pragma once

#include <variant>

#include "reconcilers/runtime/work_queue.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::reconcilers {

struct Done {};
// With no delay: straight away, as after a write.
struct RequeueAfter {
  Duration delay{};
};
struct Retry {
  Error error;
};
using Outcome = std::variant<Done, RequeueAfter, Retry>;
using Finish = std::function<void(Outcome)>;

// For a write: whether it succeeded or not, the key is reconciled again.
inline Callback<void> RequeueAfterWrite(Finish finish) {
  return [finish = std::move(finish)](const Result<void>& written) {
    finish(written ? Outcome(RequeueAfter()) : Retry{written.error()});
  };
}

// controller-runtime's series for one reconciler.
struct ReconcileMetrics {
  ReconcileMetrics(telemetry::Metrics& metrics, const std::string& controller);

  std::string name;
  QueueMetrics queue;
  prometheus::Counter& successes;
  prometheus::Counter& failures;
  prometheus::Counter& requeues;
  prometheus::Counter& delayed_requeues;
  prometheus::Counter& errors;
  prometheus::Histogram& time;
  prometheus::Gauge& active_workers;
};

// Feeds a queue's keys to a reconciler, and owns its retries and its metrics.
class ReconcileLoop {
 public:
  struct Parts {
    // Must call `finish` exactly once, now or later.
    std::function<void(const WorkQueue::Key& key, Finish finish)> reconcile;
    // Asked before each reconcile. While it is false, keys stay queued.
    std::function<bool()> gate;
    int workers = 1;
  };

  ReconcileLoop(Loop& loop, ReconcileMetrics& metrics, telemetry::Log log, Parts parts);
  ~ReconcileLoop();

  WorkQueue& Queue() { return queue_; }
  const WorkQueue& Queue() const { return queue_; }

 private:
  void Wake();
  void Dispatch();
  void Complete(const WorkQueue::Key& key, Time started, const Outcome& outcome);

  Loop& loop_;
  ReconcileMetrics& metrics_;
  telemetry::Log log_;
  Parts parts_;
  WorkQueue queue_;
  int active_ = 0;
  bool waking_ = false;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
