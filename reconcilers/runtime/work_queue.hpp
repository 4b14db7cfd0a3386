#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "base/loop.hpp"
#include "telemetry/metrics.hpp"

namespace swarmctl::reconcilers {

// client-go's series for one queue. They outlive it, so that they exist on followers too.
struct QueueMetrics {
  QueueMetrics(telemetry::Metrics& metrics, const std::string& name);

  prometheus::Gauge& depth;
  prometheus::Counter& adds;
  prometheus::Counter& retries;
  prometheus::Histogram& queue_duration;
  prometheus::Histogram& work_duration;
  prometheus::Gauge& unfinished_work;
  prometheus::Gauge& longest_running;
};

// Keys waiting for work. A key is queued once, and is never worked on twice at the same time.
class WorkQueue {
 public:
  using Key = std::string;

  static constexpr Duration kFirstBackoff = std::chrono::milliseconds(25);
  static constexpr Duration kLongestBackoff = std::chrono::seconds(10);

  // `on_ready` runs when a key can be taken. It must not take it before it returns.
  WorkQueue(Loop& loop, QueueMetrics& metrics, std::function<void()> on_ready);
  ~WorkQueue();

  // A key that is added during its work runs again afterwards.
  void Add(const Key& key);
  // Of several delayed adds of one key, the earliest stands.
  void AddAfter(const Key& key, Duration delay);
  // Each call for a key waits twice as long as the last, until Forget.
  void AddWithBackoff(const Key& key);
  void Forget(const Key& key) { failures_.erase(key); }

  // The caller owes a Done for each key that it gets.
  std::optional<Key> Take();
  void Done(const Key& key);

  std::size_t Depth() const { return dirty_.size(); }
  void CollectMetrics() const;

 private:
  struct Delayed {
    Time due;
    Scope timer;
  };

  Loop& loop_;
  QueueMetrics& metrics_;
  std::function<void()> on_ready_;
  std::deque<Key> ready_;        // In dirty_, and not in working_.
  std::map<Key, Time> dirty_;    // Needs work, since when.
  std::map<Key, Time> working_;  // Taken and not done, since when.
  std::map<Key, Delayed> delayed_;
  std::map<Key, int> failures_;
};

}  // namespace swarmctl::reconcilers
