#pragma once

#include "reconcilers/shared/event.hpp"
#include "reconcilers/shared/instruments.hpp"

namespace swarmctl::reconcilers {

// Writes each event's log line and counts it, so that the log and the metrics cannot disagree.
class EventRecorder {
 public:
  EventRecorder(telemetry::Log log, Instruments& instruments)
      : log_(std::move(log)), instruments_(instruments) {}

  void Record(const Event& event) const;

 private:
  telemetry::Log log_;
  Instruments& instruments_;
};

}  // namespace swarmctl::reconcilers
