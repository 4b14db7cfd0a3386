#pragma once

#include "base/time.hpp"

namespace swarmctl::operations {

// A command shows that it is still there by counting up in its request, or in the round, and the
// leader shows the same by echoing the count. Silence is measured in writes that Swarm took, so an
// election does not count as silence.
class Heartbeat {
 public:
  // The first count has just been written. The leader gives a command up after `presence`.
  Heartbeat(Time now, Duration presence) : sent_at_(now), interval_(presence / 3) {}

  // For each reading of the record.
  template <class Stored>
  void Read(const Stored& record) {
    if (record.heard == record.asked) unheard_ = 0;
  }
  bool Due(Time now) const { return now >= sent_at_ + (unheard_ == 0 ? interval_ : kWhileUnheard); }
  void Sent(Time now) {
    sent_at_ = now;
    ++unheard_;
  }
  // How many counts in a row have had no echo.
  int Unheard() const { return unheard_; }

 private:
  static constexpr Duration kWhileUnheard = std::chrono::seconds(1);

  Time sent_at_;
  Duration interval_;
  int unheard_ = 1;
};

}  // namespace swarmctl::operations
