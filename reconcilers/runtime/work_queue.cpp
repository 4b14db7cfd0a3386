#include "reconcilers/runtime/work_queue.hpp"

#include <algorithm>

#include "base/backoff.hpp"

namespace swarmctl::reconcilers {
namespace {

prometheus::Labels QueueLabels(const std::string& name) {
  return {{"name", name}, {"controller", name}};
}

std::vector<double> QueueBuckets() { return {0.0001, 0.001, 0.01, 0.1, 1, 10, 100}; }

}  // namespace

QueueMetrics::QueueMetrics(telemetry::Metrics& metrics, const std::string& name)
    : depth(metrics.Gauge("workqueue_depth", "Keys waiting for work.", QueueLabels(name))),
      adds(metrics.Counter("workqueue_adds_total", "Keys queued.", QueueLabels(name))),
      retries(metrics.Counter("workqueue_retries_total", "Keys queued again after a failure.",
                              QueueLabels(name))),
      queue_duration(metrics.Histogram("workqueue_queue_duration_seconds",
                                       "How long a key waited for work.", QueueBuckets(),
                                       QueueLabels(name))),
      work_duration(metrics.Histogram("workqueue_work_duration_seconds",
                                      "How long the work on a key took.", QueueBuckets(),
                                      QueueLabels(name))),
      unfinished_work(metrics.Gauge("workqueue_unfinished_work_seconds",
                                    "Time spent on work that has not ended.", QueueLabels(name))),
      longest_running(metrics.Gauge("workqueue_longest_running_processor_seconds",
                                    "Age of the oldest work that has not ended.",
                                    QueueLabels(name))) {}

WorkQueue::WorkQueue(Loop& loop, QueueMetrics& metrics, std::function<void()> on_ready)
    : loop_(loop), metrics_(metrics), on_ready_(std::move(on_ready)) {}

WorkQueue::~WorkQueue() {
  dirty_.clear();
  working_.clear();
  CollectMetrics();
}

void WorkQueue::Add(const Key& key) {
  if (!dirty_.emplace(key, loop_.Now()).second) return;
  metrics_.adds.Increment();
  if (working_.contains(key)) return;
  ready_.push_back(key);
  on_ready_();
}

void WorkQueue::AddAfter(const Key& key, Duration delay) {
  if (delay <= Duration::zero()) return Add(key);
  const auto due = loop_.Now() + delay;
  const auto [entry, fresh] = delayed_.try_emplace(key);
  if (!fresh && entry->second.due <= due) return;
  entry->second.due = due;
  loop_.After(delay, entry->second.timer.Reset(), [this, key] {
    delayed_.erase(key);
    Add(key);
  });
}

void WorkQueue::AddWithBackoff(const Key& key) {
  metrics_.retries.Increment();
  AddAfter(key, Backoff(++failures_[key], kFirstBackoff, kLongestBackoff));
}

std::optional<WorkQueue::Key> WorkQueue::Take() {
  if (ready_.empty()) return std::nullopt;
  auto key = std::move(ready_.front());
  ready_.pop_front();
  metrics_.queue_duration.Observe(Seconds(loop_.Now() - dirty_.extract(key).mapped()));
  working_[key] = loop_.Now();
  return key;
}

void WorkQueue::Done(const Key& key) {
  metrics_.work_duration.Observe(Seconds(loop_.Now() - working_.at(key)));
  working_.erase(key);
  if (!dirty_.contains(key)) return;
  ready_.push_back(key);
  on_ready_();
}

void WorkQueue::CollectMetrics() const {
  double total = 0;
  double longest = 0;
  for (const auto& [key, since] : working_) {
    total += Seconds(loop_.Now() - since);
    longest = std::max(longest, Seconds(loop_.Now() - since));
  }
  metrics_.depth.Set(static_cast<double>(Depth()));
  metrics_.unfinished_work.Set(total);
  metrics_.longest_running.Set(longest);
}

}  // namespace swarmctl::reconcilers
