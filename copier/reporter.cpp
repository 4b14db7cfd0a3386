#include "copier/reporter.hpp"

#include "base/text.hpp"

namespace swarmctl::copier {

Reporter::Reporter(Sink sink) : sink_(std::move(sink)) {
  Tell();
  ticker_ = std::jthread([this](const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      tick_.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
      if (report_ != told_) Tell();
    }
  });
}

state::CopyReport Reporter::Get() {
  const std::lock_guard lock(mutex_);
  return report_;
}

void Reporter::Set(const state::CopyReport& report) {
  const std::lock_guard lock(mutex_);
  if (report_.phase == Phase::kDone || report_.phase == Phase::kFailed) return;
  report_ = report;
  if (report_.phase != told_.phase) Tell();
}

void Reporter::Enter(Phase phase, std::string_view error) {
  auto report = Get();
  report.phase = phase;
  report.error = Printable(error.substr(0, 1000));
  report.rate = 0;
  Set(report);
}

void Reporter::Tell() {
  told_ = report_;
  sink_(told_);
}

}  // namespace swarmctl::copier
